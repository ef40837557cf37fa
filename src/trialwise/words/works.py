"""The works that the methods may cite. A model brings its own."""

from trialwise.text import Work

BELL_MCCAFFREY = Work(
    "Bell and McCaffrey 2002",
    "Bell RM, McCaffrey DF (2002). Bias reduction in standard errors for linear regression with multi-stage"
    " samples. Survey Methodology 28, 169-181.",
)
DELONG = Work(
    "DeLong et al. 1988",
    "DeLong ER, DeLong DM, Clarke-Pearson DL (1988). Comparing the areas under two or more correlated "
    "receiver operating characteristic curves: a nonparametric approach. Biometrics 44, 837-845.",
)
HOLM = Work(
    "Holm 1979",
    "Holm S (1979). A simple sequentially rejective multiple test procedure. Scandinavian Journal of "
    "Statistics 6, 65-70.",
)
NADEAU_BENGIO = Work(
    "Nadeau and Bengio 2003",
    "Nadeau C, Bengio Y (2003). Inference for the generalization error. Machine Learning 52, 239-281.",
)
PIET = Work(
    "Piet et al. 2024",
    "Piet A, Ponvert N, Ollerenshaw D, et al. (2024). Behavioral strategy shapes activation of the Vip-Sst "
    "disinhibitory circuit in visual cortex. Neuron 112, 1876-1890.",
)
SATTERTHWAITE = Work(
    "Satterthwaite 1946",
    "Satterthwaite FE (1946). An approximate distribution of estimates of variance components. Biometrics "
    "Bulletin 2, 110-114.",
)
WILSON = Work(
    "Wilson 1927",
    "Wilson EB (1927). Probable inference, the law of succession, and statistical inference. Journal of the"
    " American Statistical Association 22, 209-212.",
)
YOUDEN = Work(
    "Youden 1950",
    "Youden WJ (1950). Index for rating diagnostic tests. Cancer 3, 32-35.",
)

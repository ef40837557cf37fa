"""The quantities that every task shares. A task declares any of its own in its package."""

import math
from dataclasses import replace

from trialwise.estimates.quantity import Quantity

SHARE = (0.0, 1.0)
POSITIVE = (0.0, math.inf)
LIMITS = ("low", "high")


def count(name: str, heading: str, summarised: bool = False) -> Quantity:
    """Return the quantity for a number of things, which is never averaged."""
    words = f"number of {heading.lower()}"
    return Quantity(name, words, heading, form=",.0f", bounds=POSITIVE, scale=None, summarised=summarised)


def _detail(name: str, words: str) -> Quantity:
    """Return a quantity that is neither averaged nor in the summary."""
    return Quantity(name, words, form=".3f", scale=None, summarised=False)


def _of_all_rows(name: str, heading: str, form: str, bounds: tuple[float, float] = SHARE) -> Quantity:
    """Return a quantity that judges the held-out predictions of all rows together."""
    return replace(_detail(name, heading.lower()), heading=heading, form=form, bounds=bounds, held_out=True)


def _difference_in(quantity: Quantity) -> Quantity:
    """Return the quantity for one model's value minus that of the model `versus`."""
    span = quantity.bounds[1] - quantity.bounds[0]
    difference = _detail(f"{quantity.name}_difference", f"difference in {quantity.words}")
    return replace(difference, heading=quantity.heading, form="+.3f", bounds=(-span, span), held_out=True)


# The data.
N_TRIALS = count("n_trials", "Rows", summarised=True)
N_SCORED = count("n_scored", "Trials", summarised=True)
N_SESSIONS = count("n_sessions", "Sessions", summarised=True)
N_POSITIVE = count("n_positive", "Positive outcomes")
N_HELD_OUT = count("n_held_out", "Held-out rows")
N_HELD_OUT_POSITIVE = count("n_held_out_positive", "Positive held-out rows")
N_BLANK_PREDICTOR = count("n_blank_predictor", "Rows with a blank predictor")
N_BLANK_SCORE = count("n_blank_score", "Rows with a blank score")
POSITIVE_RATE = Quantity("positive_rate", "share of positive outcomes", form=".1%", bounds=SHARE, main=True)

# How well a model predicts.
AUC = Quantity(
    "auc",
    "held-out AUC",
    heading="AUC",
    form=".3f",
    bounds=SHARE,
    main=True,
    held_out=True,
    column="{model}_auc{split}",
    column_ends=LIMITS,
)
AUC_IN_SAMPLE = Quantity(
    "auc_in_sample", "in-sample AUC", form=".3f", bounds=SHARE, column="{model}_auc_in_sample"
)
AUC_POOLED = replace(
    _of_all_rows("auc_pooled", "Pooled AUC", ".3f"), summarised=True, column="{model}_auc{split}_pooled"
)
AUC_BY_TRAPEZOIDS = _of_all_rows("auc_trapezoid", "By trapezoids", ".3f")
AUC_WITHIN_GROUPS = _of_all_rows("auc_within_groups", "AUC within groups", ".3f")
BITS = Quantity(
    "bits",
    "held-out bits",
    heading="Bits",
    form=".3f",
    bounds=(-math.inf, math.inf),
    held_out=True,
    column="{model}_bits{split}",
    column_ends=LIMITS,
)
BITS_GAIN = Quantity(
    "bits_gain",
    "bits gained over fixed weights",
    form="+.3f",
    held_out=True,
    column="{model}_bits_gain",
    column_ends=LIMITS,
)
N_NAMED_BEST = count("n_named_best", "Units whose own verdict names it")
LOG_LIKELIHOOD = replace(_detail("log_likelihood", "held-out log-likelihood"), held_out=True)
LOG_EVIDENCE = replace(_detail("log_evidence", "log evidence"), column="{owner}log_evidence")

# How true its probabilities are.
ACCURACY = _of_all_rows("accuracy", "Accuracy", ".1%")
BASELINE_ACCURACY = _of_all_rows("baseline_accuracy", "Accuracy of the commoner outcome", ".1%")
BRIER = _of_all_rows("brier", "Brier score", ".3f")
LOG_LOSS = _of_all_rows("log_loss", "Log loss", ".3f", POSITIVE)
CALIBRATION_INTERCEPT = _of_all_rows(
    "calibration_intercept", "Calibration intercept", ".2f", (-math.inf, math.inf)
)
CALIBRATION_SLOPE = _of_all_rows("calibration_slope", "Calibration slope", ".2f", (-math.inf, math.inf))
OF_PROBABILITIES = (BRIER, LOG_LOSS, CALIBRATION_INTERCEPT, CALIBRATION_SLOPE)

DIFFERENCE_IN = {quantity: _difference_in(quantity) for quantity in (AUC, BITS, *OF_PROBABILITIES)}

# A cut-off.
THRESHOLD = _of_all_rows("threshold", "Cut-off", ".15g", (-math.inf, math.inf))
SENSITIVITY = _of_all_rows("sensitivity", "Sensitivity", ".1%")
SPECIFICITY = _of_all_rows("specificity", "Specificity", ".1%")
FALSE_ALARMS = _of_all_rows("false_positive_rate", "False alarms", ".1%")
POSITIVE_PREDICTIVE_VALUE = _of_all_rows("positive_predictive_value", "Right if called positive", ".1%")
NEGATIVE_PREDICTIVE_VALUE = _of_all_rows("negative_predictive_value", "Right if called negative", ".1%")
RATES = (SENSITIVITY, SPECIFICITY, FALSE_ALARMS, POSITIVE_PREDICTIVE_VALUE, NEGATIVE_PREDICTIVE_VALUE)

# A model's parameters.
WEIGHT = Quantity("weight", "weight of {term}", form="+#.3g", main=True, column="{owner}weight_{term}")
ODDS_RATIO = replace(_detail("odds_ratio", "odds ratio of {term}"), form="#.3g", bounds=POSITIVE)
DRIFT = Quantity("sigma", "drift of {term}", form=".3g", bounds=POSITIVE, column="{owner}sigma_{term}")
SESSION_DRIFT = Quantity(
    "session_sigma", "drift of {term} between sessions", form=".3g", bounds=POSITIVE, summarised=False
)
LAPSE_FLOOR = Quantity(
    "lapse_floor", "lapse floor", heading="floor", form=".3f", bounds=(0, 0.5), column="{owner}floor"
)
LAPSE_CEILING_GAP = Quantity(
    "lapse_ceiling_gap",
    "lapse ceiling gap",
    heading="ceiling gap",
    form=".3f",
    bounds=(0, 0.5),
    column="{owner}ceiling_gap",
)
LAPSES = (LAPSE_FLOOR, LAPSE_CEILING_GAP)
OCCUPANCY = Quantity("occupancy", "share of trials", form=".0%", bounds=SHARE)
DWELL_TIME = Quantity("dwell_time", "trials a visit", form=",.0f", bounds=(1, math.inf))
MOST_PROBABLE = replace(_detail("most_probable", "share of trials on which it is likeliest"), bounds=SHARE)
INITIAL = replace(_detail("initial", "chance at a session's start"), bounds=SHARE)
TRANSITION = Quantity("transition", "chance of a move", form=".3f", bounds=SHARE, summarised=False)

# What a model loses without a term.
EVIDENCE_LOSS = _detail("evidence_loss", "log evidence lost without {term}")
INDEX = Quantity(
    "index", "{term} index", form="+.2f", summarised=False, column="{term}_index", column_ends=LIMITS
)
LOG_LIKELIHOOD_LOSS = replace(_detail("held_out_loss", "log-likelihood lost without {term}"), held_out=True)
BITS_LOSS = Quantity(
    "bits_loss",
    "bits lost without {term}",
    form="+.4f",
    held_out=True,
    column="{model}_bits_lost_{term}",
    column_ends=LIMITS,
)

# Whether animals keep to a value of their own from one unit to the next.
VARIANCE_SHARE = replace(_detail("variance_share", "share of variance between animals"), bounds=SHARE)
VARIANCE_SHARE_BY_CHANCE = replace(VARIANCE_SHARE, name="variance_share_by_chance")

# What has a value on each trial. A weight may, too.
OUTCOME = replace(_detail("outcome", "outcome"), column="observed")
SESSION = replace(_detail("session", "session"), column="session")
PREDICTOR = replace(_detail("predictor", "{term}"), column="x_{term}")
SCORE = replace(_detail("score", "score"), column="{model}")
FOLD = replace(_detail("fold", "fold"), held_out=True, column="fold{split}")
HELD_OUT_LOGIT = replace(
    _detail("held_out_logit", "held-out logit"), held_out=True, column="{model}{split}_logit"
)
HELD_OUT_PROBABILITY = replace(
    _detail("held_out", "held-out probability"), held_out=True, column="{model}{split}"
)
FULL_FIT_LOGIT = replace(_detail("full_fit_logit", "logit of the full fit"), column="{model}_full_logit")
WEIGHT_SD = replace(_detail("weight_sd", "SD of the weight of {term}"), column="{owner}sd_{term}")
STATE_PROBABILITY = replace(_detail("state_probability", "probability"), column="{model}_state_{state}")

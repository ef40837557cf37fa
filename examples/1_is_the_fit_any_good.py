# %% [markdown]
# # Is the fit any good?
#
# A simulated mouse watches a stream of images and licks for water when one changes. We fit a model of when it
# starts to lick, then ask how well that model predicts. Three exercises come on the way, each with a check
# and, in the cell after it, a solution.

# %%
import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import rankdata

import trialwise as tw

mouse = tw.make_mouse("visual", seed=0)
X, cols = tw.build_design_matrix(mouse.table)
y = mouse.table["bout_start"].to_numpy().astype(float)
w = tw.fit_static(X, y)
scores = tw.predict_prob(w, X)
print(dict(zip(cols, w.round(2).tolist(), strict=True)))
tw.plot.licks(mouse, 0, 60)


def check(attempt, expected, *arguments):
    """Say whether an exercise's function gives the library's answer."""
    answer = attempt(*arguments)
    right = answer is not None and np.shape(answer) == np.shape(expected) and np.allclose(answer, expected)
    print(
        f"{attempt.__name__}:", "right" if right else "not written yet" if answer is None else "not right yet"
    )
    return right


# %% [markdown]
# ## Accuracy misleads
#
# Most images get no lick, so a model that always says "no" is right most of the time while knowing nothing.
# Accuracy also depends on where we cut the probability into yes and no.

# %%
print(f"A bout starts on {y.mean():.1%} of images, so 'never lick' has accuracy {1 - y.mean():.1%}.")
for threshold in (0.02, 0.5, 0.95):
    print(tw.accuracy(scores, y, threshold))

# %% [markdown]
# ## The ROC curve
#
# Call an image positive when its score is at least a threshold. The true-positive rate is the share of real
# bouts that we then catch, and the false-positive rate is the share of quiet images that we flag. Neither
# depends on how rare licking is. Sweeping the threshold traces the ROC curve.
#
# **Exercise 1.** Return the false-positive rates and the true-positive rates, one for each threshold.

# %%
grid = np.linspace(1, 0, 21)
on_grid = tw.threshold_table(scores, y, thresholds=grid)


def my_sweep(scores, y, thresholds):
    return None  # Your code.


check(my_sweep, [on_grid["fpr"], on_grid["tpr"]], scores, y, grid)


# %% tags=["solution"]
def sweep(scores, y, thresholds):
    fpr = [np.mean(scores[y == 0] >= threshold) for threshold in thresholds]
    tpr = [np.mean(scores[y == 1] >= threshold) for threshold in thresholds]
    return fpr, tpr


assert check(sweep, [on_grid["fpr"], on_grid["tpr"]], scores, y, grid)

# %% [markdown]
# A grid wastes thresholds where there are no scores, and skips corners where scores crowd together. The curve
# only moves when the threshold passes a score, so sorting the scores gives all of it.

# %%
curve = tw.roc_curve(scores, y)
print(f"Area on the grid {np.trapezoid(on_grid['tpr'], on_grid['fpr']):.3f}; by sorting {curve.area:.3f}.")
tw.plot.roc(scores, y, threshold=0.5).plot(on_grid["fpr"], on_grid["tpr"], "k.")

# %% [markdown]
# ## What the area means
#
# Take one image with a bout and one without. The area under the curve (AUC) is the chance that the first has
# the higher score, a tie counting half. We can try every pair.

# %%
gaps = scores[y == 1][:, np.newaxis] - scores[y == 0]
print(f"{gaps.size:,} pairs give {np.mean((gaps > 0) + 0.5 * (gaps == 0)):.3f}.")

# %% [markdown]
# Ranks get there without the pairs. A row's rank is 1 more than the number of rows that it beats. Summed over
# the P positive rows, that counts their wins over negatives, and P(P + 1)/2 besides.
#
# **Exercise 2.** Return the AUC from `rankdata(scores)`, which gives tied scores their mean rank.


# %%
def my_rank_auc(scores, y):
    return None  # Your code.


check(my_rank_auc, tw.auc_score(scores, y), scores, y)


# %% tags=["solution"]
def rank_auc(scores, y):
    positives, negatives = np.sum(y == 1), np.sum(y == 0)
    wins = rankdata(scores)[y == 1].sum() - positives * (positives + 1) / 2
    return wins / (positives * negatives)


assert check(rank_auc, tw.auc_score(scores, y), scores, y)

# %% [markdown]
# ## Hold out a stretch of time
#
# So far the model was marked on the images that it learnt from. To be fair we hide part of the session, fit
# the rest, and score the hidden part. Neighbouring images are alike, so we hide whole blocks.
#
# **Exercise 3.** Return one AUC for each block of `np.array_split(np.arange(len(y)), n_folds)`.


# %%
def my_blocked_auc(X, y, n_folds):
    return None  # Your code.


held_out = tw.cross_val_auc(X, y, n_folds=5)
check(my_blocked_auc, held_out, X, y, 5)


# %% tags=["solution"]
def blocked_auc(X, y, n_folds):
    aucs = []
    for test in np.array_split(np.arange(len(y)), n_folds):
        w = tw.fit_static(np.delete(X, test, axis=0), np.delete(y, test))
        aucs.append(tw.auc_score(tw.predict_prob(w, X[test]), y[test]))
    return aucs


assert check(blocked_auc, held_out, X, y, 5)
print(f"In-sample {tw.auc_score(scores, y):.3f}; held out {held_out.mean():.3f} ± {held_out.std():.3f}.")

# %% [markdown]
# ## Mice that change their minds
#
# One set of weights suits a mouse with one strategy. A "dynamic" mouse starts out watching the images and
# ends up counting time, and the static model predicts it much worse. A model whose weights drift wins back
# most of what can be won: even the true probabilities do not reach the static mice's AUC.

# %%
static_mice = [tw.make_mouse(kind, seed=seed) for kind in ("visual", "timing", "mixed") for seed in range(6)]
dynamic_mice = [tw.make_mouse("dynamic", seed=seed) for seed in range(18)]


def held_out_auc(model, mouse):
    return tw.cross_validate(model, tw.build_design_matrix(mouse.table)[0], mouse.table["bout_start"]).auc


def best_possible_auc(mouse):
    blocks = np.array_split(mouse.table[["true_p_lick", "bout_start"]].to_numpy(float), 5)
    return np.mean([tw.auc_score(*block.T) for block in blocks])


aucs = {
    "static mice, static fit": [held_out_auc(tw.StaticModel(), m) for m in static_mice],
    "dynamic mice, static fit": [held_out_auc(tw.StaticModel(), m) for m in dynamic_mice],
    "dynamic mice, dynamic fit": [held_out_auc(tw.DynamicModel(), m) for m in dynamic_mice],
    "dynamic mice, the truth": [best_possible_auc(m) for m in dynamic_mice],
}
for group, values in aucs.items():
    print(f"{group}: {np.mean(values):.3f}")
tw.plot.auc_by_group(aucs)

# %% [markdown]
# The drifting weights also show what changed, and when.

# %%
drifter = dynamic_mice[0]
fit = tw.DynamicModel().fit(tw.build_design_matrix(drifter.table)[0], drifter.table["bout_start"])
tw.plot.weights(fit, cols, truth=drifter.true_weights)
plt.show()

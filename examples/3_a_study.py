# %% [markdown]
# # A study, from lick times to population statistics
#
# We simulate a small study in the form that AllenSDK exports, follow one session from its licks to its
# strategy, then analyse them all. For real data, point `study` at your own folder.

# %%
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

import trialwise as tw

study = tw.write_study("simulated-study", n_mice=8, n_sessions=4, seed=0)
print(sorted(path.name for path in (study / "m001_s01").iterdir()))

# %% [markdown]
# ## Licks become bouts
#
# Licks less than 0.7 s apart are one bout. The outcome is whether a bout starts on an image. It is blank
# while an earlier bout is still running, since the mouse then has no choice to make.

# %%
session = tw.read_session(study / "m001_s01")
print(session)
print(tw.performance(session))
start = session.table["time"].iloc[100]
tw.plot.licks(session, start, start + 45)

# %% [markdown]
# ## One session
#
# Both models are judged on the same folds under three splits, since each split asks its own question. The
# ablation refits without each strategy, to see which ones the mouse uses.

# %%
result = tw.analyze(session)
print(result)
truth = pd.read_csv(study / "m001_s01" / "true_weights.csv")[list(tw.STRATEGIES)]
tw.plot.weights(result, truth=truth)
tw.plot.bout_rate({model: result.cv[model, "random"] for model in ("static", "dynamic")})
tw.plot.ablation(result)

# %% [markdown]
# ## Every session
#
# This is the command `trialwise analyze`. Mouse ids come from the study's `metadata.csv`. Sessions of one
# mouse are not independent, so each interval takes the mouse as its unit.

# %%
out = Path("simulated-results")
results = tw.analyze_study(study, out, by="disengages")
print(results.population.cohorts[0])

# %% [markdown]
# Half of these mice have spells in which they stop doing the task. Drifting weights can follow such spells,
# so they gain more on those mice.

# %%
means = results.population.to_frame()
print(means[means["measure"] == "gain_random"][["group", "mean", "low", "high", "n_mice"]].round(3))

# %% [markdown]
# ## The population
#
# Results can be read back at any time. These are the views of Figure 2 in Piet et al. 2024, and `report.html`
# in the results folder has them too.

# %%
summary = tw.load_results(out).summary
figure, axes = plt.subplots(2, 2, figsize=(12, 8), layout="constrained")
tw.plot.auc_across_sessions(summary, ax=axes[0, 0])
tw.plot.mean_weights(summary, ax=axes[0, 1])
tw.plot.visual_against_timing(summary, ax=axes[1, 0])
tw.plot.index_by_mouse(summary, ax=axes[1, 1])
plt.show()

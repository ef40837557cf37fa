# %% [markdown]
# # Home wins from a rating gap
#
# Does the gap between two teams' ratings predict who wins? This runs offline on a simulated season. For your
# own, set `GAMES` to a table of games in date order, with the columns `home_team`, `away_team`, `home_pts`
# and `away_pts`.

# %%
import os

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import trialwise as tw

GAMES = os.environ.get("GAMES")  # Or a path, such as "games.csv".


def simulated_season(n_teams=30, n_games=1230, seed=0):
    """A game's margin is the gap in strength, 2.5 points for playing at home, and a lot of luck."""
    rng = np.random.default_rng(seed)
    strength = rng.normal(0, 5, n_teams)
    home, away = np.array([rng.choice(n_teams, 2, replace=False) for _ in range(n_games)]).T
    margin = rng.normal(strength[home] - strength[away] + 2.5, 13)
    away_pts = rng.normal(112 - margin / 2, 9).round()
    home_pts = away_pts + np.copysign(np.ceil(np.abs(margin)), margin)
    return pd.DataFrame({"home_team": home, "away_team": away, "home_pts": home_pts, "away_pts": away_pts})


if GAMES:
    games = tw.read_table(GAMES, ids=["home_team", "away_team"], numbers=["home_pts", "away_pts"]).dropna()
else:
    games = simulated_season()
margin = (games["home_pts"] - games["away_pts"]).to_numpy()
y = (margin > 0).astype(float)

# %% [markdown]
# A team's rating is its mean margin over the season. Each game appears twice below, once for each side.

# %%
sides = pd.DataFrame(
    {
        "team": games[["home_team", "away_team"]].to_numpy().ravel(),
        "margin": np.outer(margin, [1, -1]).ravel(),
    }
)
by_team = sides.groupby("team")["margin"]


def home_minus_away(ratings):
    return ratings.to_numpy().reshape(-1, 2) @ [1, -1]


season_gap = home_minus_away(by_team.transform("mean"))

# %% [markdown]
# ## Split, standardise, fit
#
# A quarter of the games are put aside. The gap is standardised with the training games' mean and SD alone.

# %%
split = tw.Holdout(0.25, seed=74)
((train, test),) = split.folds(y)
X = np.column_stack([np.ones(len(y)), (season_gap - season_gap[train].mean()) / season_gap[train].std()])
w = tw.fit_static(X[train], y[train])
print(f"Intercept {w[0]:.3f}, which is the home advantage; weight {w[1]:.3f} for each SD of gap.")

# %% [markdown]
# There is no magic in that fit. Plain gradient descent on the mean log loss arrives at the same weights.

# %%
descended = np.zeros(2)
for _ in range(2000):
    errors = tw.predict_prob(descended, X[train]) - y[train]
    descended -= 0.5 * X[train].T @ errors / len(errors)
print(descended.round(3))
assert np.allclose(descended, w, atol=0.01)

# %% [markdown]
# ## Trace the curve, and get the AUC both ways

# %%
scores = tw.predict_prob(w, X[test])
print(tw.threshold_table(scores, y[test], thresholds=[0.9, 0.7, 0.5, 0.3, 0.1]).round(3))
print(
    f"By trapezoids {tw.roc_curve(scores, y[test]).area:.3f}; by ranks {tw.auc_score(scores, y[test]):.3f}."
)
print(tw.auc_interval(scores, y[test]))
tw.plot.roc(scores, y[test], threshold=0.5)

# %% [markdown]
# ## AUC is not accuracy
#
# The AUC is how often a game that the home team won is ranked above one that it lost, and guessing gives 0.5.
# Accuracy is how often we name the winner at one threshold, the marked point on the curve. What it has to
# beat is always backing the commoner result.

# %%
print(tw.accuracy(scores, y[test], threshold=0.5))

# %% [markdown]
# ## Season ratings flatter
#
# Holding out games did not hold out their results: each test game's margin is part of both teams' season
# ratings. An honest rating uses only the games before. Here both gaps are judged on the same games.

# %%
earlier_games = by_team.cumcount()
known_gap = home_minus_away((by_team.cumsum() - sides["margin"]) / earlier_games.clip(lower=1))
gaps = {"season ratings": season_gap, "ratings known before the game": known_gap}
print(tw.score_table({"home_win": y, **gaps}, "home_win", list(gaps)))
tw.plot.roc(gaps, y)

# %% [markdown]
# `fit_table`, which is the command `trialwise fit`, does the split, the fit and the judging in one call.

# %%
result = tw.fit_table({"home_win": y, "gap": known_gap}, "home_win", ["gap"], cv="holdout", seed=74)
print(result)
print("A home team 6 points better wins with probability", result.predict({"gap": [6]}).round(2))
plt.show()

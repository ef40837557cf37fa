"""Draw the README's figure from simulated animals: python docs/figures/overview.py"""

from pathlib import Path

from matplotlib.figure import Figure

import trialwise as tw
from trialwise.tasks.table.simulate import simulate_choices

figure = Figure(figsize=(12, 8), layout="constrained")
choosing, licking = figure.subfigures(2)

trials, _ = simulate_choices(n_animals=8, n_sessions=20, kinds=["switching"])
terms = ["signed_contrast", "prev(choice)"]
models = ["dynamic", "lapse", "switching_2"]
study = tw.fit_table(trials, "choice", terms, group="animal", session="session", models=models, jobs=1)
scores, by_state, states = choosing.subplots(1, 3, width_ratios=[1.15, 1, 1.15])
tw.plot.models(study, ax=scores).set_title("Two choices: which model predicts best?")
tw.plot.psychometric(study, unit="a001", by_state=True, ax=by_state).set_title("One animal's states")
tw.plot.states(study, unit="a001", ax=states).set_title("When it is in each")

session = tw.make_mouse("dynamic", seed=0)
X, cols = tw.build_design_matrix(session.table)
y = session.table["bout_start"]

# This mouse ignores omissions, so the picture keeps to the strategies that it uses.
names = ["bias", "visual", "timing"]
used = [cols.index(name) for name in names]
X, truth = X[:, used], session.true_weights[:, used]

paths, curves = licking.subplots(1, 2, width_ratios=[2, 1])
tw.plot.weights(tw.DynamicModel().fit(X, y), names, truth=truth, ax=paths)
paths.set(title="Licking: a mouse drifts from vision to timing", xlabel="Image")
held_out = {model.name: tw.cross_validate(model, X, y) for model in (tw.StaticModel(), tw.DynamicModel())}
tw.plot.roc(held_out, ax=curves).set_title("Its licks in held-out blocks")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)

"""Draw the README's figure from a simulated mouse: python docs/figures/overview.py"""

from pathlib import Path

from matplotlib.figure import Figure

import trialwise as tw

session = tw.make_mouse("dynamic", seed=0)
X, cols = tw.build_design_matrix(session.table)
y = session.table["bout_start"]

# This mouse ignores omissions, so the picture keeps to the strategies that it uses.
names = ["bias", "visual", "timing"]
used = [cols.index(name) for name in names]
X, truth = X[:, used], session.true_weights[:, used]

figure = Figure(figsize=(10.5, 4.3), layout="constrained")
paths, curves = figure.subplots(1, 2, width_ratios=[1.5, 1])
tw.plot.weights(tw.DynamicModel().fit(X, y), names, truth=truth, ax=paths)
paths.set(title="A simulated mouse drifts from vision to timing", xlabel="Image")
models = tw.StaticModel(), tw.DynamicModel()
tw.plot.roc({model.name: tw.cross_validate(model, X, y) for model in models}, ax=curves)
curves.set_title("Predicting its licks in held-out blocks")
figure.savefig(Path(__file__).with_suffix(".png"), dpi=100)

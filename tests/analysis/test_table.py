import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from commands import trials
from pinned_outputs import flattened
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from statsmodels.formula.api import logit

import trialwise as tw


def aucs(table, predictors="x", **options):
    return [model.cv.auc for model in tw.fit_table(table, "y", predictors, **options).models.values()]


@pytest.mark.parametrize("shift", [0, 2000])
def test_static_weights_and_errors_are_on_the_users_scale(shift):
    table = trials().eval(f"x = x + {shift}")
    fit, expected = tw.fit_table(table, "y", ["side", "x"]), logit("y ~ side + x", table).fit(disp=0)
    found = fit.to_frame()
    assert found["column"].tolist() == ["intercept", "side[middle]", "side[right]", "x"]
    np.testing.assert_allclose(found["weight"], expected.params, rtol=2e-3, atol=1e-3)
    np.testing.assert_allclose(found["sd"], expected.bse, rtol=2e-3)
    np.testing.assert_allclose(fit.predict(table), expected.predict(table), atol=1e-3)


def test_dynamic_weights_and_errors_against_a_dense_inverse():
    n, sigma, jump, prior = 60, np.array([0.1, 0.05]), np.array([0.5, 0.2]), np.array([4.0, 2.0])
    table = trials(n).assign(day=np.arange(n) // 25)
    table.loc[[0, 7, 59], "y"] = np.nan
    fit = tw.fit_table(table, "y", "x", session="day", sigma=sigma, session_sigma=jump, prior_sd=prior)

    scored, y = table["y"].notna().to_numpy(), table["y"].fillna(0).to_numpy()
    centre = table["x"][scored].mean()
    design = np.hstack([np.eye(n), np.diag(table["x"] - centre)])
    steps = np.where((np.arange(n) % 25 == 0)[:, None], jump, sigma)
    steps[0] = prior
    difference = np.kron(np.eye(2), np.eye(n) - np.eye(n, k=-1)) / steps.T.reshape(-1, 1)
    w = np.zeros(2 * n)
    for _ in range(30):
        p = expit(design @ w)
        precision = difference.T @ difference + design.T * (scored * p * (1 - p)) @ design
        w += np.linalg.solve(precision, design.T @ (scored * (y - p)) - difference.T @ difference @ w)
    change = np.kron([[1, -centre], [0, 1]], np.eye(n))
    sd = np.sqrt(np.diag(change @ np.linalg.inv(precision) @ change.T))
    expected = np.concatenate([change @ w, sd]).reshape(4, n).T
    np.testing.assert_allclose(fit.trial_weights(), expected, atol=1e-5)
    assert fit.predict({"x": [1.0]}, "dynamic") == pytest.approx(expit(expected[-1, :2].sum()), abs=1e-5)


def test_without_centring_the_fit_is_the_models_own():
    table = trials()
    fit = tw.fit_table(table, "y", "x", sigma=0.03, center=False).models["dynamic"].fits[0]
    expected = tw.DynamicModel(sigma=0.03).fit(sm.add_constant(table["x"]), table["y"])
    np.testing.assert_array_equal(fit.weights, expected.weights)


@pytest.mark.parametrize("change", ["x * 1e-6", "x * 1e6", "x + 2000", "x + 1.7e9"])
def test_units_and_origins_change_nothing(change):
    table = trials()
    changed = table.eval(f"x = {change}")
    assert aucs(changed, ordered=True) == pytest.approx(aucs(table, ordered=True), abs=1e-4)


@pytest.mark.parametrize("key", ["y", "x", "side", ["y", "x"]])
@pytest.mark.parametrize("predictors", [["x"], ["x", "side"]])
def test_a_sorted_table_gives_the_auc_of_a_shuffled_one(key, predictors):
    table = trials(2000)
    ordered = table.sort_values(key, kind="stable")
    assert aucs(ordered, predictors) == pytest.approx(aucs(table, predictors), abs=0.02)


def test_the_default_split():
    table = trials().assign(animal=np.arange(600) % 4)
    assert tw.fit_table(table, "y", "x").split == "blocks"
    assert tw.fit_table(table, "y", "x", test_fraction=0.5).models["static"].cv.n_test == 300
    assert "would lack one of the outcomes" in tw.fit_table(table.sort_values("y"), "y", "x").split_reason
    grouped = tw.fit_table(table, "y", "x", group="animal")
    assert grouped.split == "groups" and grouped.predictions()["fold"].equals(table["animal"] * 1.0)


def test_animals_are_fitted_apart_in_any_order():
    animals = {name: trials(200, seed).assign(animal=name) for seed, name in enumerate(["007", "7", "b"])}
    table = pd.concat(animals.values(), ignore_index=True)
    first = tw.fit_table(table, "y", "x", ordered=True, group="animal")
    for order in (np.roll(np.arange(600), 200), np.arange(600).reshape(3, 200)[::-1].T.ravel()):
        other = tw.fit_table(table.iloc[order], "y", "x", ordered=True, group="animal")
        assert repr(other) == repr(first)
        assert flattened(other.to_dict()) == pytest.approx(flattened(first.to_dict()), nan_ok=True)
        for part in (tw.TableFit.predictions, tw.TableFit.trial_weights):
            assert part(other).equals(part(first).iloc[order].reset_index(drop=True))
    alone = tw.fit_table(animals["7"], "y", "x", ordered=True)
    column = "dynamic_prediction"
    np.testing.assert_array_equal(first.predictions()[column][200:400], alone.predictions()[column])
    assert first.predict({"x": [1], "animal": ["7"]}) == alone.predict({"x": [1]})


def test_a_heavy_tailed_predictor_is_not_shrunk():
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 2, 2000)
    table = pd.DataFrame({"x": x, "y": (rng.logistic(0.3 * x - 1) > 0) * 1})
    with np.errstate(over="ignore"):
        expected = logit("y ~ x", table).fit(disp=0)
    found = tw.fit_table(table, "y", "x").to_frame()["weight"].to_numpy()
    assert (abs(found - expected.params) < 0.2 * expected.bse).all()


def test_blank_predictors():
    table = trials()
    table.loc[[3, 50], "x"], table.loc[70, "x"] = np.nan, np.inf
    with pytest.raises(tw.InputError, match="'x' is blank or infinite on 3 rows"):
        aucs(table)
    assert aucs(table, missing="drop") == aucs(table.drop([3, 50, 70]))
    assert aucs(table, missing="zero") == aucs(table.replace([np.nan, np.inf], 0))


def test_categories_of_any_type():
    table = trials()
    table.loc[5, ["y", "side"]] = np.nan
    codes = table["side"].map({"left": 1, "middle": 2, "right": 3}).astype("Int64")
    expected = aucs(table, "side")
    assert aucs(table.assign(side=pd.Categorical(codes.tolist())), "side") == expected
    assert aucs(table.assign(side=codes.astype("category")), "side") == expected
    assert aucs(pl.from_pandas(table), "side") == expected
    with pytest.warns(tw.TrialwiseWarning, match="No prediction for 1 row"):
        found = tw.fit_table(table, "y", "side").predict({"side": ["right", "up"]})
    assert found[0] == pytest.approx(table["y"][table["side"] == "right"].mean(), abs=1e-3)
    assert np.isnan(found[1])


def test_each_row_is_predicted_once_and_the_table_is_unchanged():
    table = trials(603).set_axis(np.arange(603)[::-1] // 2)
    before = table.copy()
    fit = tw.fit_table(table, "y", ["x", "side"])
    rows = fit.predictions()
    assert (rows["prediction_from"] == "held out").all() and table.equals(before)
    by_fold = [roc_auc_score(part["observed"], part["static_prediction"]) for _, part in rows.groupby("fold")]
    judged = fit.to_dict()["models"][0]
    assert [judged["auc"], judged["auc_trapezoid"]] == pytest.approx([np.mean(by_fold)] * 2)
    assert judged["accuracy"] == pytest.approx(
        ((rows["static_prediction"] >= 0.5) == rows["observed"]).mean()
    )


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64"])
def test_large_integer_scores_in_a_frame_stay_apart(dtype):
    table = pd.DataFrame(
        {"y": [0, 1, 0, 1, 1, 0], "s": pd.array(2**60 + np.array([0, 1, 2, 3, 5, 4]), dtype)}
    )
    assert tw.score_table(table, "y", "s").scores[0].auc == pytest.approx(6 / 9)


def test_a_predictor_that_never_varies_is_named():
    rng = np.random.default_rng(0)
    table = {"y": rng.random(200) < 0.5, "x": rng.normal(size=200), "dose": np.full(200, 0.1)}
    result = tw.fit_table(table, "y", ["x", "dose"])
    assert result.notes == ("'dose' never varies, so it has no weight.",)
    assert np.isnan(result.to_dict()["models"][0]["weights"]["dose"])

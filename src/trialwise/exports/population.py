"""`population.csv`, `contrasts.csv` and `trends.csv`, which name measures as the summary does."""

import math
from itertools import groupby
from typing import Any

import pandas as pd

from trialwise.estimates import quantities as q
from trialwise.estimates.measures import Measurement
from trialwise.exports.summary import Summary
from trialwise.results.population import Claims, Cohort
from trialwise.words.names import level_name

_MEAN_COLUMNS = ["design", "group", "measure", "mean", "low", "high", "n_mice", "n_sessions", "chance", "p"]
_TEST_COLUMNS = ["low", "high", "p", "p_adjusted"]
_CONTRAST_COLUMNS = ["by", "a", "b", "measure", "difference", *_TEST_COLUMNS, "n_a", "n_b", "paired"]
_CONTRAST_COLUMNS += ["n_both", "design", "main"]
_TREND_COLUMNS = ["trend", "measure", "slope", *_TEST_COLUMNS, "n", "within_animals", "design", "main"]


def named_means(cohort: Cohort, summary: Summary) -> dict[str, Measurement]:
    """Return the means of the summary's measures, under their columns' names and in that order."""
    places = summary.in_order()
    measures = sorted((measure for measure in cohort.members if measure in places), key=places.__getitem__)
    return {summary.names[measure]: cohort.estimates[measure] for measure in measures}


def population_frame(claims: Claims, summary: Summary) -> pd.DataFrame:
    rows = []
    for cohort in claims.cohorts:
        whose = {"design": cohort.design, "group": level_name(cohort) or "all"}
        rows += [whose | _mean_row(name, mean) for name, mean in named_means(cohort, summary).items()]
        share = cohort.estimates.get(q.VARIANCE_SHARE)
        if share.is_known:
            name = f"{summary.result.task.animal_noun}_variance_share"
            test = {"chance": cohort.estimates.get(q.VARIANCE_SHARE_BY_CHANCE).value, "p": share.p}
            rows.append(whose | _mean_row(name, share) | test)
    return pd.DataFrame(rows, columns=_MEAN_COLUMNS)


def contrast_frame(claims: Claims, summary: Summary) -> pd.DataFrame:
    places = summary.in_order()
    rows = []
    for _, of_one_pair in groupby(claims.contrasts, lambda each: (each.design, each.by, each.a, each.b)):
        for contrast in sorted(of_one_pair, key=lambda each: places[each.difference.measure]):
            gap = contrast.difference
            rows.append(
                {"by": contrast.by, "a": contrast.a, "b": contrast.b, "difference": gap.value}
                | {
                    "n_a": contrast.n_a,
                    "n_b": contrast.n_b,
                    "paired": contrast.paired,
                    "n_both": contrast.n_both,
                }
                | _test_row(gap, summary, contrast.design, contrast.main)
            )
    return pd.DataFrame(rows, columns=_CONTRAST_COLUMNS).astype({"main": bool})


def trend_frame(claims: Claims, summary: Summary) -> pd.DataFrame:
    places = summary.in_order()
    rows = []
    for _, on_one_column in groupby(claims.trends, lambda each: (each.design, each.on)):
        for trend in sorted(on_one_column, key=lambda each: places[each.slope.measure]):
            slope = trend.slope
            rows.append(
                {
                    "trend": trend.on,
                    "slope": slope.value,
                    "n": slope.n_animals,
                    "within_animals": trend.within_animals,
                }
                | _test_row(slope, summary, trend.design, trend.main)
            )
    return pd.DataFrame(rows, columns=_TREND_COLUMNS).astype({"main": bool})


def _mean_row(name: str, mean: Measurement) -> dict[str, Any]:
    limits = {"mean": mean.value, "low": mean.low, "high": mean.high}
    return {"measure": name, **limits, "n_mice": mean.n_animals, "n_sessions": mean.n_units, "p": math.nan}


def _test_row(test: Measurement, summary: Summary, design: str | None, main: bool) -> dict[str, Any]:
    ends = {"low": test.low, "high": test.high, "p": test.p, "p_adjusted": test.p_adjusted}
    return {"measure": summary.names[test.measure], **ends, "design": design, "main": main}

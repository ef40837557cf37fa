"""Name the columns of wide tables. These names are for people and their programs; we never read them back.

A quantity's `column` is a pattern, which may hold `{model}`, `{term}` and `{state}`, and also:

    {split}   "_forecast", say; or nothing for the headline split
    {owner}   "lapse_" or "switching_2_state_1_", say; or nothing for the dynamic model
"""

from collections import defaultdict
from collections.abc import Iterable

from trialwise.estimates.measures import Measure

UNPREFIXED_MODEL = "dynamic"
TERM_QUOTE = "`"


def column_name(measure: Measure) -> str:
    """Return the name of a measure's column, unless that would clash with another."""
    quantity = measure.quantity
    split = "" if measure.split is None else f"_{measure.split}"
    if quantity.column is None:
        term = "" if measure.term is None else f"_{measure.term}"
        return f"{_owner(measure)}{quantity.name}{term}{split}"
    return quantity.column.format(
        owner=_owner(measure), model=measure.model, split=split, term=measure.term, state=measure.state
    )


def column_names(measures: Iterable[Measure]) -> dict[Measure, str]:
    """Return a name for each measure, such that no two columns clash, those of limits included.

    The loss of a term `tone_high` would take the name of the upper limit of `tone`'s loss. The longer term
    is then put in backticks.
    """
    names = {measure: column_name(measure) for measure in measures}
    claimants: dict[str, list[Measure]] = defaultdict(list)
    for measure, name in names.items():
        for column in (name, *(f"{name}_{end}" for end in measure.quantity.column_ends)):
            claimants[column].append(measure)
    for rivals in claimants.values():
        _shortest, *longer = sorted(rivals, key=lambda measure: len(measure.term or ""))
        for measure in longer:
            names[measure] = _quoted_name(measure)
    return names


def _quoted_name(measure: Measure) -> str:
    if measure.term is None:
        return f"{TERM_QUOTE}{column_name(measure)}{TERM_QUOTE}"
    return column_name(measure._replace(term=f"{TERM_QUOTE}{measure.term}{TERM_QUOTE}"))


def _owner(measure: Measure) -> str:
    if measure.model is None or measure.quantity.undeclared:
        return ""
    if measure.state is not None:
        return f"{measure.model}_state_{measure.state}_"
    return "" if measure.model == UNPREFIXED_MODEL else f"{measure.model}_"

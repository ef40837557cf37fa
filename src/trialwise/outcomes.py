"""Decode outcome labels to 1, 0, and NaN for a row where no choice was observed."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from trialwise.arrays import Bools, Floats, as_column, factorised
from trialwise.errors import InputError, listing

# (negative, positive) pairs that need no explanation.
_UNDERSTOOD = [(0.0, 1.0), (-1.0, 1.0), ("no", "yes")]
# More labels than this are not ways to write two outcomes, and would take long to read one by one.
_MOST_SPELLINGS = 1000


def has_outcome(y: Floats) -> Bools:
    """The mask: true where a choice was observed."""
    return ~np.isnan(y)


def label_key(label: Any) -> float | str | None:
    """Reduce a label to what it means: ' Poor' is 'poor'; '1', 1.0 and TRUE are 1; a blank is None."""
    text = (label.decode(errors="replace") if isinstance(label, bytes) else str(label)).strip().casefold()
    if text in ("true", "false"):
        return float(text == "true")
    try:
        number = float(text)
    except ValueError:
        return text or None
    return None if np.isnan(number) else number


def as_outcomes(
    y: ArrayLike, positive: object = None, negative: object = None, name: str = "y", known: bool = False
) -> Floats:
    """Decode outcomes.

    0/1, -1/+1, true/false and yes/no are understood. Any other labels need `positive`; every other label
    then counts as negative or, if `negative` is given too, is masked. Blanks are always masked.
    Labels that are `known` from other rows need not occur in these.
    """
    plain = positive is None and negative is None and not hasattr(getattr(y, "dtype", None), "categories")
    if plain and (values := as_column(y, name)).dtype.kind in "biuf":
        numbers = np.ascontiguousarray(values, dtype=np.float64)
        if values.dtype.kind == "b":
            return numbers
        other = (numbers != 1) & has_outcome(numbers)
        if not np.any(other & (numbers != 0)):
            return numbers
        if not np.any(other & (numbers != -1)):
            return np.maximum(numbers, 0)

    codes, labels = factorised(y, name)
    if positive is None and negative is None and len(labels) > _MOST_SPELLINGS:
        raise InputError(f"{name} must hold yes/no outcomes, but it holds {len(labels):,} different values.")
    keys = [label_key(label) for label in labels]
    present: dict[Any, Any] = {key: label for key, label in zip(keys, labels, strict=True) if key is not None}
    if known:
        present |= {label_key(label): label for label in (positive, negative) if label is not None}
    yes, no = _chosen_keys(present, positive, negative, name)
    decoded = [
        1.0 if key == yes else 0.0 if key is not None and no in (None, key) else np.nan for key in keys
    ]
    return np.array([*decoded, np.nan])[codes]  # The code of a missing value is -1.


def _chosen_keys(present: dict[Any, Any], positive: object, negative: object, name: str) -> tuple[Any, Any]:
    found = listing(sorted(str(label).strip() for label in present.values()))
    if positive is None:
        if negative is not None:
            raise InputError("A negative label needs a positive one beside it: name that with positive=.")
        for no, yes in _UNDERSTOOD:
            if present.keys() <= {no, yes}:
                return yes, no
        raise InputError(
            f"{name} holds the labels {found}, and only 0/1, -1/+1, true/false and yes/no are understood. "
            "Say which is the positive outcome with positive=. For a function without that option, "
            "recode them as in `y.map({'right': 1, 'left': 0})`, which keeps blanks and other labels masked."
        )
    if not present:
        raise InputError(f"{name} holds no outcomes: it is empty, or blank on every row.")
    for label in (positive, negative):
        if label is not None and label_key(label) not in present:
            raise InputError(f"{name} holds {found}, and the label {str(label)!r} never occurs.")
    if negative is not None and label_key(negative) == label_key(positive):
        raise InputError(f"The positive and the negative label are both {str(positive)!r}.")
    return label_key(positive), None if negative is None else label_key(negative)

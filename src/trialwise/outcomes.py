"""Decode outcome labels to 1, 0, and NaN for a row where no choice was observed."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trialwise.arrays import Bools, Floats, as_column, factorised, has_real_dtype
from trialwise.errors import InputError, listing
from trialwise.labels import as_text

# What a label means, however it is spelt. None is a blank.
LabelKey = float | str | None

# (negative, positive) pairs that need no explanation.
_UNDERSTOOD: list[tuple[LabelKey, LabelKey]] = [(0.0, 1.0), (-1.0, 1.0), ("no", "yes")]
# More labels than this are not ways to write two outcomes, and would take long to read one by one.
_MOST_SPELLINGS = 1000


def has_outcome(y: Floats) -> Bools:
    """Return the mask, which is true where a choice was observed."""
    return ~np.isnan(y)


def label_key(label: object) -> LabelKey:
    """Reduce a label to what it means: ' Poor' is 'poor'; '1', 1.0 and TRUE are 1; a blank is None."""
    text = as_text(label).strip().casefold()
    if not text:
        return None
    if text in ("true", "false"):
        return float(text == "true")
    try:
        number = float(text)
    except ValueError:
        return text
    return None if np.isnan(number) else number


def as_outcomes(
    y: ArrayLike, positive: object = None, negative: object = None, name: str = "y", known: bool = False
) -> Floats:
    """Return outcomes as 1, 0, and NaN where no choice was observed.

    0/1, -1/+1, true/false and yes/no are understood. Any other labels need `positive`; every other label
    then counts as negative or, if `negative` is given too, is masked. Blanks are always masked.
    Labels that are `known` from other rows need not occur in these.
    """
    labels_are_named = positive is not None or negative is not None
    is_categorical = hasattr(getattr(y, "dtype", None), "categories")
    if not labels_are_named and not is_categorical:
        outcomes = _decode_numbers(as_column(y, name))
        if outcomes is not None:
            return outcomes

    codes, labels = factorised(y, name)
    if not labels_are_named and len(labels) > _MOST_SPELLINGS:
        raise InputError(f"{name} must hold yes/no outcomes, but it holds {len(labels):,} different values.")
    keys = [label_key(label) for label in labels]
    present: dict[LabelKey, object] = {
        key: label for key, label in zip(keys, labels, strict=True) if key is not None
    }
    if known:
        for label in (positive, negative):
            if label is not None:
                present[label_key(label)] = label

    if positive is not None:
        positive_key, negative_key = _named_keys(present, positive, negative, name)
    elif negative is not None:
        raise InputError("A negative label needs a positive one beside it: name that with positive=.")
    else:
        positive_key, negative_key = _understood_keys(present, name)
    outcome_of_code = [_outcome(key, positive_key, negative_key) for key in keys]
    outcome_of_code.append(np.nan)  # The code of a missing value is -1.
    return np.array(outcome_of_code)[codes]


def _decode_numbers(column: NDArray[Any]) -> Floats | None:
    """Return the outcomes if the column holds booleans, 0/1 or -1/+1, and otherwise None."""
    if not has_real_dtype(column):
        return None
    numbers = np.ascontiguousarray(column, dtype=np.float64)
    if column.dtype.kind == "b":
        return numbers
    not_positive = (numbers != 1) & has_outcome(numbers)
    if not np.any(not_positive & (numbers != 0)):
        return numbers
    if not np.any(not_positive & (numbers != -1)):
        return np.maximum(numbers, 0)
    return None


def _outcome(key: LabelKey, positive_key: LabelKey, negative_key: LabelKey) -> float:
    """Return 1, 0 or NaN for one label. With no negative key, every label but the positive is negative."""
    if key == positive_key:
        return 1.0
    if key is None:
        return np.nan
    if negative_key is None or key == negative_key:
        return 0.0
    return np.nan


def _understood_keys(present: dict[LabelKey, object], name: str) -> tuple[LabelKey, LabelKey]:
    """Return the positive and the negative key of the pair that needs no explanation and fits the labels."""
    for negative_key, positive_key in _UNDERSTOOD:
        if present.keys() <= {negative_key, positive_key}:
            return positive_key, negative_key
    raise InputError(
        f"{name} holds the labels {_listed(present)}, and only 0/1, -1/+1, true/false and yes/no are "
        "understood. Say which is the positive outcome with positive=. For a function without that option, "
        "recode them as in `y.map({'right': 1, 'left': 0})`, which keeps blanks and other labels masked."
    )


def _named_keys(
    present: dict[LabelKey, object], positive: object, negative: object, name: str
) -> tuple[LabelKey, LabelKey]:
    """Return the keys of the positive and the negative label that the user named, once they are checked."""
    if not present:
        raise InputError(f"{name} holds no outcomes: it is empty, or blank on every row.")
    for label in (positive, negative):
        if label is not None and label_key(label) not in present:
            raise InputError(f"{name} holds {_listed(present)}, and the label {str(label)!r} never occurs.")
    if negative is None:
        return label_key(positive), None
    if label_key(negative) == label_key(positive):
        raise InputError(f"The positive and the negative label are both {str(positive)!r}.")
    return label_key(positive), label_key(negative)


def _listed(present: dict[LabelKey, object]) -> str:
    return listing(sorted(str(label).strip() for label in present.values()))

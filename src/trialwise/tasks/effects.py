"""Check the weights that a user plants in a simulation."""

import math
from collections.abc import Mapping, Sequence

from trialwise.arrays import is_number
from trialwise.errors import InputError, listing


def named_weights(given: Mapping[str, float] | None, names: Sequence[str], keyword: str) -> dict[str, float]:
    """Return a weight for each of the names, in their order, with 0 where none is given.

    `keyword` is the argument that the user gave the weights as, for the messages.
    """
    if given is None:
        given = {}
    example = {names[1]: 0.5}
    if not isinstance(given, Mapping):
        raise InputError(f"{keyword} must be a dict such as {example}, but it is {given!r}.")
    for name, weight in given.items():
        if name not in names:
            raise InputError(f"{keyword} names {name!r}, and the weights are {listing(names, most=20)}.")
        if not is_number(weight) or not math.isfinite(weight):
            raise InputError(f"{keyword} must give {name!r} a finite number, but it gives {weight!r}.")
    return {name: float(given.get(name, 0)) for name in names}

"""The models that can be asked for by name."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from trialwise.errors import InputError, listing
from trialwise.models.dynamic.model import DynamicModel
from trialwise.models.lapse.model import LapseModel
from trialwise.models.model import Model
from trialwise.models.static.model import StaticModel
from trialwise.models.switching.model import SwitchingModel

MODELS: dict[str, type[Model]] = {
    "static": StaticModel,
    "dynamic": DynamicModel,
    "lapse": LapseModel,
    "switching": SwitchingModel,
}
BASELINE = "static"  # Always fitted: its weights are those reported, and verdicts fall back on it.
FOR_ORDERED_TABLES = ("static", "dynamic", "lapse")
FOR_LICKING = ("static", "dynamic")
_IMPLIED_BY = {"states": "switching", "sigma": "dynamic", "session_sigma": "dynamic"}


def chosen_models(wanted: Iterable[str | Model], **options: Any) -> tuple[Model, ...]:
    """Models from names such as "lapse", "switching_3" and "all", in a fixed order and with the baseline."""
    found: dict[str, Model] = {}
    wanted = list(wanted)
    named = " ".join(item.name if isinstance(item, Model) else str(item) for item in wanted)
    implied = [
        name
        for key, name in _IMPLIED_BY.items()
        if options.get(key) is not None and np.size(options[key]) and name not in named
    ]
    for item in [BASELINE, *wanted, *implied]:
        if isinstance(item, Model):
            found[item.name] = item
            continue
        for name in MODELS if item == "all" else [item]:
            kind, size = _parsed(name)
            if kind is None:
                raise InputError(f"There is no model {name!r}. The models are {listing([*MODELS, 'all'])}.")
            found = {model.name: model for model in kind.from_options(options, size)} | found
    places = {name: place for place, name in enumerate(MODELS)}
    return tuple(sorted(found.values(), key=lambda m: (places.get(m.family or m.name, len(places)), m.size)))


def model_named(name: str) -> Model | None:
    """The model behind a name in saved results, with default settings. None if it is a user's own."""
    kind, size = _parsed(name)
    return None if kind is None else kind.from_options({}, size)[0]


def _parsed(name: object) -> tuple[type[Model] | None, int | None]:
    sized = re.fullmatch(r"(.*)_([0-9]{1,9})", str(name))
    if sized and sized[1] in MODELS and MODELS[sized[1]].family:
        return MODELS[sized[1]], int(sized[2])
    return MODELS.get(str(name)), None

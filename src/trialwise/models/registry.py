"""The models that can be asked for by name."""

import re
from collections.abc import Iterable

import numpy as np

from trialwise.errors import InputError, listing
from trialwise.models.dynamic.model import DynamicModel
from trialwise.models.info import BASELINE, ModelInfo
from trialwise.models.lapse.model import LapseModel
from trialwise.models.model import Model, ModelOptions
from trialwise.models.static.model import StaticModel
from trialwise.models.switching.model import SwitchingModel

MODELS: dict[str, type[Model]] = {
    "static": StaticModel,
    "dynamic": DynamicModel,
    "lapse": LapseModel,
    "switching": SwitchingModel,
}
EVERY_MODEL = "all"
FOR_ORDERED_TABLES = ("static", "dynamic", "lapse")


def chosen_models(wanted: Iterable[str | Model], options: ModelOptions | None = None) -> tuple[Model, ...]:
    """Return the models for names such as "lapse", "switching_3" and "all", in a fixed order.

    The baseline is always among them, as is any model whose own options were given.
    """
    options = options or ModelOptions()
    wanted = list(wanted)
    models: dict[str, Model] = {}
    for item in [BASELINE, *wanted, *_implied(options, wanted)]:
        if isinstance(item, Model):
            models[item.name] = item
            continue
        for name in list(MODELS) if item == EVERY_MODEL else [item]:
            kind, size = _as_typed(name)
            for model in kind.from_options(options, size):
                models.setdefault(model.name, model)
    return tuple(sorted(models.values(), key=_place))


def info_named(name: str) -> ModelInfo | None:
    """Return what is known of the model that an export names so. It is None for a user's own."""
    try:
        kind, size = _as_typed(name)
        return kind.from_options(ModelOptions(), size)[0].info() if size or not kind.family else None
    except InputError:
        return None


def model_setting(model: str | Model) -> str:
    """Return a model as it was asked for, in words that can be saved."""
    return model if isinstance(model, str) else repr(model)


def _implied(options: ModelOptions, wanted: list[str | Model]) -> list[str]:
    """Return the models that only their options ask for."""
    asked = {_family(item) for item in wanted if item != EVERY_MODEL}
    implied = []
    if np.size(options.states):
        implied.append("switching")
    if options.sigma is not None or options.session_sigma is not None:
        implied.append("dynamic")
    return [name for name in implied if name not in asked]


def _family(item: str | Model) -> str:
    kind = item if isinstance(item, Model) else _as_typed(item)[0]
    return kind.family or kind.name


def _place(model: Model) -> tuple[int, int]:
    """Return a key that sorts our models in the order of `MODELS`, and a user's own after them."""
    names = list(MODELS)
    family = _family(model)
    return (names.index(family) if family in names else len(names)), model.size


def _as_typed(name: object) -> tuple[type[Model], int | None]:
    """Return the kind of model that a user's word asks for, and any size that follows it."""
    sized = re.fullmatch(r"(.*)_([0-9]{1,9})", str(name))
    if sized and sized[1] in MODELS and MODELS[sized[1]].family:
        return MODELS[sized[1]], int(sized[2])
    if str(name) not in MODELS:
        raise InputError(f"There is no model {name!r}. The models are {listing([*MODELS, EVERY_MODEL])}.")
    return MODELS[str(name)], None

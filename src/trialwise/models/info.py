"""What results know of models. It loads no solver, which a command such as `score` does without."""

from dataclasses import dataclass

BASELINE = "static"  # Always fitted: its weights are those reported, and verdicts fall back on it.
DRIFTING = "dynamic"  # The model of Piet et al. 2024.


@dataclass(frozen=True)
class ModelInfo:
    """What results keep of a model, to rank it and to speak of it. The fields are those of `Model`."""

    name: str
    phrase: str = ""
    reference: str = ""
    methods: str = ""
    plainness: int = 0
    family: str = ""
    size: int = 0

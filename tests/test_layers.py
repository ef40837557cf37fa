import re
from pathlib import Path

import trialwise

SHARED = ["version", "errors", "labels", "arrays", "outcomes", "compiled", "fan_out"]
LAYERS = [
    *SHARED,
    "metrics",
    "models",
    "validation",
    "licking",
    "readers",
    "analysis",
    "store",
    "plot",
    "report",
]
LAYERS += ["study", "cli", "__main__", "__init__"]


def test_imports_point_up_the_layers():
    package = Path(trialwise.__file__).parent
    for module in package.rglob("*.py"):
        own = LAYERS.index(Path(module.relative_to(package).parts[0]).stem)
        imported = re.findall(r"^ *from trialwise\.(\w+)", module.read_text(encoding="utf-8"), re.MULTILINE)
        assert [name for name in imported if LAYERS.index(name) > own] == [], module

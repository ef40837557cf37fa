import ast
from pathlib import Path

import trialwise

SHARED = ["version", "errors", "options", "labels", "arrays", "outcomes", "compiled", "fan_out"]
SHARED += ["text", "frames", "signatures"]
LAYERS = [*SHARED, "metrics", "estimates", "models", "terms", "validation", "results", "analysis", "words"]
LAYERS += ["tasks", "exports", "readers", "store", "views", "plot", "report", "study", "cli"]
LAYERS += ["__main__", "__init__"]
PACKAGE = Path(trialwise.__file__).parent


def layers_imported(source):
    """`from trialwise import auc_score` and `import trialwise` go through the top layer."""
    found = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            assert not getattr(node, "level", 0), "Imports are absolute."
            start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            paths = [f"{start}{alias.name}.".split(".") for alias in node.names]
            found |= {
                path[1] if path[1] in LAYERS else "__init__" for path in paths if path[0] == "trialwise"
            }
    return found


def test_every_form_of_import_is_seen():
    source = (
        "from trialwise import plot\nimport trialwise.cli\ndef f():\n  from trialwise.store.units import x"
    )
    assert layers_imported(source) == {"plot", "cli", "store"}
    assert layers_imported("import trialwise as tw, os") == {"__init__"}


def test_imports_point_up_the_layers():
    for module in PACKAGE.rglob("*.py"):
        own = LAYERS.index(Path(module.relative_to(PACKAGE).parts[0]).stem)
        imported = layers_imported(module.read_text(encoding="utf-8"))
        assert [name for name in imported if LAYERS.index(name) > own] == [], module


def test_only_the_models_know_their_names():
    """Elsewhere a model is found by what it has. The exceptions are exports and migrations."""
    naming = {
        module.relative_to(PACKAGE).as_posix()
        for module in PACKAGE.rglob("*.py")
        for node in ast.walk(ast.parse(module.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant) and node.value in ("static", "dynamic", "lapse", "switching")
    }
    assert {name for name in naming if not name.startswith(("models/", "tasks/table/simulate"))} <= {
        "tasks/licking/course.py",  # The course calls one of its mice "dynamic".
        "estimates/names.py",
        "store/migrations.py",
    }

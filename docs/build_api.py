"""Write docs/api.md from the docstrings: `python docs/build_api.py`."""

import inspect
import re
from itertools import groupby
from pathlib import Path

import trialwise as tw

TOPICS = {
    "metrics": "Judging scores",
    "models": "Models",
    "validation": "Cross-validation and ablation",
    "tasks": "The tasks",
    "readers": "Reading files",
    "study": "Studies",
    "views": "Analyses and their results",
    "store": "Simulated studies",
    "plot": "Plots",
    "report": "Reports",
    "errors": "Errors",
}
# What the pipeline asks of a model, a fit or a result. CONTRIBUTING.md has those that a new model overrides.
INTERNAL = {
    *(
        "solve",
        "check",
        "from_options",
        "for_folds",
        "identified",
        "columns_of",
        "scaled_prior_sd",
        "across_units",
    ),
    *("predictor", "predictor_at", "forecaster", "simulator", "has_predictor", "well_formed", "series"),
    *("info", "n_slopes", "phrase", "noise_share", "ranked", "lifts", "of_sum", "core"),
    *("bits_minus", "row_grouping", "fold_shares", "tested", "posterior", "starting_points"),
}


def call(name: str, thing: object) -> str:
    parameters = [p.replace(annotation=p.empty) for p in inspect.signature(thing).parameters.values()]
    return f"{name}{inspect.Signature([p for p in parameters if p.name != 'self'])}"


def markdown(docstring: str) -> str:
    """Turn a NumPy-style docstring into Markdown."""
    text, *sections = re.split(r"\n(\w+)\n-+\n", docstring)
    parts = [text.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            parts.append(f"```pycon\n{body.strip()}\n```")
            continue
        entries = [entry.partition("\n") for entry in re.split(r"\n(?=\S)", body.strip())]
        items = [f"- `{head}`{': ' if rest else ''}{' '.join(rest.split())}" for head, _, rest in entries]
        parts.append("\n".join([f"{title}:\n", *items]))
    return "\n\n".join(parts)


def members(owner: type) -> list[str]:
    parts = []
    for name in dir(owner):
        member = inspect.getattr_static(owner, name)
        ours = any(name in vars(base) for base in owner.__mro__ if base.__module__.startswith("trialwise"))
        if (
            ours
            and name[0] != "_"
            and name not in INTERNAL
            and hasattr(member, "__get__")
            and inspect.getdoc(member)
        ):
            title = call(name, member) if inspect.isfunction(member) else name
            parts.append(f"**`.{title}`** {markdown(inspect.getdoc(member))}")
    return parts


def entry(name: str, thing: object) -> str:
    made_by_users = (
        not inspect.isclass(thing) or hasattr(thing, "fit") or callable(getattr(thing, "folds", None))
    )
    parts = [
        f"### {name}",
        *([f"`tw.{call(name, thing)}`"] if made_by_users else []),
        markdown(inspect.getdoc(thing)),
    ]
    return "\n\n".join(parts + (members(thing) if inspect.isclass(thing) else []))


def page() -> str:
    public = {name: getattr(tw, name) for name in tw.__all__}
    public |= {f"plot.{name}": getattr(tw.plot, name) for name in tw.plot.__all__}

    def topic(name: str) -> str:
        return public[name].__module__.split(".")[1]

    names = sorted(
        filter(lambda name: callable(public[name]), public),
        key=lambda n: (list(TOPICS).index(topic(n)), n.lower()),
    )
    parts = [
        "# API reference",
        "Built from the docstrings by `python docs/build_api.py`. `tw` is `import trialwise as tw`.",
    ]
    for key, group in groupby(names, topic):
        parts += [f"## {TOPICS[key]}", *(entry(name, public[name]) for name in group)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(page(), encoding="utf-8")

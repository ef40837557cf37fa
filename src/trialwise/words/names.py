"""What models, measures, splits and cohorts are called."""

from collections import Counter
from typing import NamedTuple

from trialwise.errors import counted
from trialwise.estimates.measures import Measure
from trialwise.results.population import Cohort, Subject
from trialwise.results.result import Result
from trialwise.results.task import Task
from trialwise.text import Jargon


class SplitWords(NamedTuple):
    title: str
    jargon: tuple[Jargon, ...] = ()


SPLITS = {
    "blocks": SplitWords("held-out blocks", (Jargon.HELD_OUT,)),
    "random": SplitWords("random folds"),
    "forecast": SplitWords("forecasts", (Jargon.FORECAST,)),
    "sessions": SplitWords("held-out sessions", (Jargon.HELD_OUT,)),
    "groups": SplitWords("held-out groups", (Jargon.HELD_OUT,)),
    "holdout": SplitWords("a random holdout"),
}


def splits_used(subject: Subject, split: str | None = None) -> list[str]:
    """Return the names of the splits that a measure's field stands for, the commonest first."""
    counts = Counter(unit.split_name(split) for unit in subject.units)
    return [name for name, _ in counts.most_common()]


def split_words(subject: Subject, split: str | None = None) -> SplitWords:
    """Return what some scores are on, such as "held-out sessions or forecasts"."""
    used = [SPLITS.get(name, SplitWords("held-out rows")) for name in splits_used(subject, split)]
    jargon = tuple(word for words in used for word in words.jargon)
    return SplitWords(" or ".join(words.title for words in used), jargon)


def model_phrase(result: Result, name: str) -> str:
    """Return how a sentence names a model, such as "fixed weights"."""
    return result.model(name).phrase or f"the {name} model"


def model_title(result: Result, name: str) -> str:
    """Return a model's name, with its phrase if it has one."""
    phrase = result.model(name).phrase
    return f"{name} ({phrase})" if phrase else name


def measure_title(result: Result, measure: Measure) -> str:
    """Return what a measure is called, with no article. A main measure's model goes without saying."""
    title = measure.quantity.words
    if measure.term is not None:
        title = title.replace("{term}", measure.term)
    if measure.quantity.undeclared or result.is_main(measure):
        return title
    if measure.state is not None:
        return f"{title} in state {measure.state} of {measure.model}"
    if measure.model is not None:
        title += f" ({measure.model})"
    if measure.split in SPLITS:
        title += f", on {SPLITS[measure.split].title}"
    return title


def measure_with_article(result: Result, measure: Measure) -> str:
    """Return a measure as a sentence has it. A symbol, which needs a gloss, takes no article."""
    title = measure_title(result, measure)
    return title if measure.quantity.gloss else f"the {title}"


def measure_phrase(result: Result, measure: Measure) -> str:
    """Return a measure as the subject of a claim, with any gloss."""
    phrase = measure_with_article(result, measure)
    return f"{phrase} ({measure.quantity.gloss})" if measure.quantity.gloss else phrase


def animals_counted(task: Task, count: int) -> str:
    """Write '1 mouse' or '3 mice'."""
    return f"{count:,} {task.animal_noun if count == 1 else task.animals_noun}"


def level_name(cohort: Cohort) -> str | None:
    """Return which level a cohort is, such as "genotype = ko". It is None for all the units."""
    return None if cohort.by is None else f"{cohort.by} = {cohort.level}"


def cohort_title(task: Task, cohort: Cohort, with_design: bool = True) -> str:
    """Return which units a cohort has and how many, such as "All: 6 sessions from 3 mice"."""
    if task.units_are_animals and cohort.animals is not None:
        size = animals_counted(task, len(cohort.animals))
    else:
        size = counted(len(cohort.units), task.unit_noun)
        if cohort.animals is not None:
            size += f" from {animals_counted(task, len(cohort.animals))}"
    title = f"{level_name(cohort) or 'All'}: {size}"
    if with_design and cohort.design is not None:
        title += f" ({cohort.design} design)"
    return title

"""The tasks that a results folder may name. Each is loaded only when it is asked for."""

from pkgutil import resolve_name

from trialwise.results.task import Task

TASKS = {
    "licking": "trialwise.tasks.licking.declaration:LICKING",
    "table": "trialwise.tasks.table.declaration:TABLE",
    "scores": "trialwise.tasks.scores.declaration:SCORES",
}


def task_named(name: str) -> Task:
    return resolve_name(TASKS[name])

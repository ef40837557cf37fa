"""Read the tables that the commands are given: the columns that their terms name, from several files."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from trialwise.errors import InputError
from trialwise.labels import cell_text, merged_labels
from trialwise.readers.find import are_simulated
from trialwise.readers.request import Request, column_names, name_key
from trialwise.readers.sessions import plain_name, printable
from trialwise.readers.tables import UNNAMED, kinds_of, read_request
from trialwise.tasks.scores.settings import ScoreSettings
from trialwise.terms.formula import mentioned, parse_terms

FILE = "file"  # The column that says which file a row came from.


@dataclass(frozen=True)
class Origin:
    """The files that a table came from, and how they are read: see `read_table`."""

    files: Sequence[Path] = ()
    case: str | None = None
    na: Sequence[str] = ()
    header: bool = True

    @property
    def name(self) -> str:
        """What to call the table: its file's name, or that of the folder that holds its files."""
        if len(self.files) > 1:
            return plain_name(Path(os.path.commonpath([path.absolute() for path in self.files])))
        return self.files[0].absolute().name if self.files else "table"

    @property
    def simulated(self) -> bool:
        return are_simulated(self.files)

    def read(
        self, path: Path, kinds: dict[str, str], optional: Sequence[str] = (), rest: bool = False, **more: Any
    ) -> pd.DataFrame:
        """Read some columns of one file. `kinds`, `optional`, `rest` and any more are a `Request`'s."""
        request = Request(
            kinds,
            optional=frozenset(optional),
            rest=rest,
            has_header=self.header,
            case=self.case,
            blanks=self.na,
            **more,
        )
        return read_request(path, request)


def read_scores(origin: Origin, settings: ScoreSettings) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Read a table of scores, and any second one that has their outcomes. Groups may be in either."""
    groups = list(settings.by) if settings.group is None else [settings.group, *settings.by]
    keys = [] if settings.key is None else [settings.key]
    kinds = kinds_of(scores=settings.names, labels=groups, ids=keys, outcomes=[settings.outcome])
    if len(origin.files) == 1:
        return origin.read(origin.files[0], kinds), None
    scores_file, labels_file = origin.files
    of_scores = {name: kind for name, kind in kinds.items() if name != settings.outcome}
    of_labels = {name: kind for name, kind in kinds.items() if name not in settings.names}
    return origin.read(scores_file, of_scores, groups), origin.read(labels_file, of_labels, groups)


def kinds_by_role(
    outcome: str,
    group: str | None,
    session: str | None,
    time: Sequence[str],
    by: Sequence[str],
    trend: Sequence[str],
) -> dict[str, str]:
    """Return how to read each column that has a role in a fit. Of two roles, the later one here decides."""
    kinds = dict.fromkeys(time, "order") | dict.fromkeys(by, "labels") | dict.fromkeys(trend, "numbers")
    labels = [name for name in (group, session) if name]
    return kinds | kinds_of(labels=labels, outcomes=[outcome])


def read_trials(
    origin: Origin, roles: Mapping[str, str], predictors: Sequence[str], elsewhere: Sequence[str], rest: bool
) -> pd.DataFrame:
    """Read the columns that have a role or are in a predictor, and stack the files, with a column `file`.

    `roles` has the kind of each column that has a role. The columns `elsewhere`, such as the metadata's,
    need not be in the files. A single file gets no column `file` unless that is named.
    """

    def choose(header: list[str]) -> dict[str, str]:
        return _kinds_to_read(column_names(header), roles, predictors, [*elsewhere, FILE])

    # Which words of a predictor are columns is known only given the header, which they help to find.
    hints = dict.fromkeys(mentioned(predictors), "either") | dict(roles)
    optional = [name for name in hints if roles.get(name) != "outcomes"]
    frames = [origin.read(path, hints, optional, rest, choose=choose) for path in origin.files]

    has_file_column = [FILE in frame for frame in frames]
    if any(has_file_column) and not all(has_file_column):
        raise InputError(f"Some of the tables have a column {FILE!r} and some have none. Rename it.")
    table = _stacked(frames, roles, origin.case)
    needs_file_column = len(frames) > 1 or FILE in hints
    if any(has_file_column) or not needs_file_column:
        return table
    file_of_row = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames])
    file_column = pd.Categorical.from_codes(file_of_row, _file_names(origin.files))
    return table.assign(**{FILE: file_column})


def read_metadata(
    origin: Origin, path: Path, group: str | None, roles: Mapping[str, str], predictors: Sequence[str]
) -> pd.DataFrame:
    """Read a table with a row for each animal.

    Columns that have a role or are in a term are read as those of the trials would be.
    """
    if group is None:
        raise InputError("metadata= needs group=COL, the column that its rows are matched by.")
    kinds = dict.fromkeys(mentioned(predictors), "either")
    kinds |= {name: kind for name, kind in roles.items() if kind != "outcomes"}
    optional = [name for name in kinds if name != group]
    table = replace(origin, header=True).read(path, kinds, optional, rest=True)
    return table.drop(columns=[name for name in table if name.startswith(UNNAMED)])


def _kinds_to_read(
    columns: list[str], roles: Mapping[str, str], predictors: Sequence[str], elsewhere: list[str]
) -> dict[str, str]:
    """Return the kind of each column to read from a file that has these columns."""
    role_keys = {name_key(name) for name in roles}
    without_role = [name for name in columns if name_key(name) not in role_keys]
    terms = parse_terms(predictors, columns + elsewhere, without_role, name_key)
    factors = [factor for term in terms for factor in term]

    # Each step overrules those before it: a column is read as labels only if no term needs its numbers.
    kinds = dict(roles)
    for factor in factors:
        if factor.coded:
            kinds[factor.coded] = "labels"
    for factor in factors:
        for name in factor.columns:
            if name != factor.coded:
                kinds[name] = "either"
    for name, kind in roles.items():
        if kind == "outcomes":
            kinds[name] = kind

    only_elsewhere = {name_key(name) for name in elsewhere} - {name_key(name) for name in columns}
    return {name: kind for name, kind in kinds.items() if name_key(name) not in only_elsewhere}


def _file_names(files: Sequence[Path]) -> list[str]:
    """Return each file's name without its extension or, if those repeat, its path in their shared folder."""
    names = [plain_name(path) for path in files]
    if len(set(names)) == len(names):
        return names
    paths = [path.absolute() for path in files]
    shared_folder = os.path.commonpath(paths)
    return [printable(path.relative_to(shared_folder).as_posix()) for path in paths]


def _stacked(frames: list[pd.DataFrame], roles: Mapping[str, str], case: str | None) -> pd.DataFrame:
    """Return the frames one below another. Spellings merge across files as they do within one."""
    if len(frames) == 1:
        return frames[0]
    table = pd.concat(frames, ignore_index=True)
    for name in table:
        if not any(_holds_labels(frame, name) for frame in frames):
            continue
        if roles.get(name) == "outcomes":  # Their letter case never matters, so no merge is announced.
            table[name] = _with_spellings_merged(table[name], case="fold", name=None)
        else:
            table[name] = _with_spellings_merged(table[name], case, name)
    return table


def _holds_labels(frame: pd.DataFrame, name: str) -> bool:
    return name in frame and isinstance(frame[name].dtype, pd.CategoricalDtype)


def _with_spellings_merged(column: pd.Series, case: str | None, name: str | None) -> pd.Categorical:
    """Return a column with one spelling of each label. `case` and `name` are as for `merged_labels`."""
    codes, values = pd.factorize(column)
    texts = [cell_text(value) for value in values]
    counts = np.bincount(codes[codes >= 0], minlength=len(values))
    labels = merged_labels(texts, counts, case, name)
    labels.append(None)  # For the code of a missing value, which is -1.
    return pd.Categorical(labels)[codes]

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
from trialwise.readers.request import Request, name_key
from trialwise.readers.sessions import plain_name, printable
from trialwise.readers.tables import UNNAMED, read_request
from trialwise.terms.formula import mentioned, parse_terms

FILE = "file"


@dataclass(frozen=True)
class Origin:
    """The files that a table came from, and how they are read: see `read_table`."""

    files: Sequence[Path] = ()
    case: str | None = None
    na: Sequence[str] = ()
    header: bool = True

    def read(
        self, path: Path, kinds: dict[str, str], optional: Sequence[str] = (), rest: bool = False, **more: Any
    ) -> pd.DataFrame:
        return read_request(
            path, Request(kinds, frozenset(optional), rest, self.header, self.case, self.na, **more)
        )


def read_trials(
    origin: Origin, roles: Mapping[str, str], predictors: Sequence[str], elsewhere: Sequence[str], rest: bool
) -> pd.DataFrame:
    """Stack the files, with a column `file`. `roles` has each other column's kind.

    The columns `elsewhere`, such as the metadata's, need not be in them.
    """
    lacking = {name_key(name) for name in (*elsewhere, FILE)}

    def choose(header: list[str]) -> dict[str, str]:
        names = [cell.strip() for cell in header if cell.strip()]
        unused = [name for name in names if name_key(name) not in map(name_key, roles)]
        terms = parse_terms(predictors, [*names, *elsewhere, FILE], unused, name_key)
        factors = [factor for term in terms for factor in term]
        kinds = {factor.coded: "labels" for factor in factors if factor.coded}
        kinds |= {name: "either" for factor in factors for name in factor.columns if name != factor.coded}
        kinds = dict(roles) | kinds | {name: kind for name, kind in roles.items() if kind == "outcomes"}
        return {
            name: kind
            for name, kind in kinds.items()
            if name_key(name) in map(name_key, names) or name_key(name) not in lacking
        }

    hints = dict.fromkeys(mentioned(predictors), "either") | dict(roles)
    optional = [name for name in hints if roles.get(name) != "outcomes"]
    frames = [origin.read(path, hints, optional, rest, choose=choose) for path in origin.files]
    if all(FILE in frame for frame in frames) or (len(frames) == 1 and FILE not in hints):
        return _stacked(frames, roles, origin.case)
    if any(FILE in frame for frame in frames):
        raise InputError(f"Some of the tables have a column {FILE!r} and some have none. Rename it.")
    codes = np.repeat(np.arange(len(frames)), [len(frame) for frame in frames])
    return _stacked(frames, roles, origin.case).assign(
        **{FILE: pd.Categorical.from_codes(codes, _names(origin.files))}
    )


def read_metadata(
    origin: Origin, path: Path, group: str | None, roles: Mapping[str, str], predictors: Sequence[str]
) -> pd.DataFrame:
    """A row for each animal. Columns that have a role or are in a term are read as a table's would be."""
    if group is None:
        raise InputError("metadata= needs group=COL, the column that its rows are matched by.")
    kinds = dict.fromkeys(mentioned(predictors), "either") | {
        name: kind for name, kind in roles.items() if kind != "outcomes"
    }
    table = replace(origin, header=True).read(
        path, kinds, [name for name in kinds if name != group], rest=True
    )
    return table.drop(columns=[name for name in table if name.startswith(UNNAMED)])


def _names(files: Sequence[Path]) -> list[str]:
    """Each file's name without its extension or, if those repeat, its path within their shared folder."""
    names, paths = [plain_name(path) for path in files], [path.absolute() for path in files]
    if len(set(names)) == len(names):
        return names
    return [printable(path.relative_to(os.path.commonpath(paths)).as_posix()) for path in paths]


def _stacked(frames: list[pd.DataFrame], roles: Mapping[str, str], case: str | None) -> pd.DataFrame:
    """Spellings merge across files as they do within one."""
    if len(frames) == 1:
        return frames[0]
    table = pd.concat(frames, ignore_index=True)
    for name in table:
        if any(name in frame and isinstance(frame[name].dtype, pd.CategoricalDtype) for frame in frames):
            codes, values = pd.factorize(table[name])
            texts, counts = [*map(cell_text, values)], np.bincount(codes[codes >= 0], minlength=len(values))
            how = ("fold", None) if roles.get(name) == "outcomes" else (case, name)
            table[name] = pd.Categorical([*merged_labels(texts, counts, *how), None])[codes]
    return table

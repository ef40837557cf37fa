"""The files of a finished run, each checked as it is read."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from trialwise.errors import InputError
from trialwise.store.folder import located
from trialwise.store.formats import read_csv
from trialwise.store.migrations import REPORT_ONLY, Run, read_run, unit_files
from trialwise.store.units import stored_trials

if TYPE_CHECKING:
    from trialwise.tasks.table.saved_model import SavedModel

FINDINGS = "findings.json"
RESULT = "result.json"
MODEL = "model.json"
MATCHED = "matched.json"


@dataclass(frozen=True, eq=False)
class SavedRun:
    folder: Path
    run: Run

    @classmethod
    def of(cls, folder: Path) -> Self:
        run = read_run(folder)
        if run["command"] == REPORT_ONLY:
            raise InputError(f"{folder} holds a report, but not the results that it was made from.")
        if not run["finished"]:
            raise InputError(f"The run in {folder} has not finished. Run its command again to resume it.")
        return cls(folder, run)

    def has(self, name: str) -> bool:
        return name in self.run["files"]

    def table(self, name: str) -> pd.DataFrame | None:
        """Return one of the folder's tables, such as "contrasts", if it has it."""
        if name not in self.run["text_columns"]:
            return None
        path = located(self.folder, self.run, f"{name}.csv")
        try:
            return read_csv(path, self.run["text_columns"][name])
        except (ValueError, OSError) as error:
            raise self.damage(f"{name}.csv ({error})") from None

    def content(self, name: str) -> bytes:
        return located(self.folder, self.run, name).read_bytes()

    def json(self, name: str) -> Any:
        content = self.content(name)
        try:
            return json.loads(content)
        except ValueError as error:
            raise self.damage(f"{name} ({error})") from None

    def trials(self, unit: str) -> pd.DataFrame:
        return stored_trials(self.folder, self.run, unit_files(self.run)[unit])

    def model(self) -> "SavedModel":
        from trialwise.tasks.table.saved_model import SavedModel

        if not self.has(MODEL):
            raise InputError(
                f"{self.folder} holds no saved model. Run `trialwise fit` into it again to save one."
            )
        return SavedModel.from_dict(self.json(MODEL))

    def is_current(self) -> bool:
        """Tell whether the folder still holds these results, and not those of a later run."""
        now = read_run(self.folder)["checksums"]
        main_files = (FINDINGS, RESULT, "summary.csv")
        return all(now.get(name) == self.run["checksums"].get(name) for name in main_files)

    def damage(self, fault: str) -> InputError:
        return InputError(f"The results in {self.folder} are damaged: {fault}. Run the command again.")

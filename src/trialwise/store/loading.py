"""From a results folder of any format to the one result."""

import json
from dataclasses import replace
from functools import partial

from trialwise.analysis.population import with_claims
from trialwise.errors import InputError
from trialwise.results.result import AtHand, Result
from trialwise.results.unit import Status
from trialwise.store.codec import Findings, from_json
from trialwise.store.migrations import unit_files
from trialwise.store.saved import FINDINGS, SavedRun


def load_result(saved: SavedRun, findings_file: bytes | None) -> Result:
    """Return a folder's result, given the content of its `findings.json` if its format has one."""
    try:
        findings = (
            _migrated(saved) if findings_file is None else from_json(json.loads(findings_file), Findings)
        )
    except InputError:
        raise
    except (ValueError, LookupError, TypeError) as error:
        raise saved.damage(f"{FINDINGS if findings_file else 'a record'} cannot be read ({error})") from None

    stored = unit_files(saved.run)
    units = tuple(
        replace(unit, read_trials=partial(saved.trials, unit.name))
        if unit.status is Status.OK and unit.name in stored
        else unit
        for unit in findings.units
    )
    judge = None if findings.judged is None else AtHand(findings.judged)
    read_scores = partial(saved.table, "predictions") if saved.run["command"] == "score" else None
    return with_claims(Result(findings.task, findings.about, units, None, judge, read_scores))


def _migrated(saved: SavedRun) -> Findings:
    from trialwise.store.earlier_formats import findings_of

    return findings_of(saved)

"""When two spellings are one label, and the order in which labels are listed."""

import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import datetime, time
from typing import Any

from trialwise.errors import InputError, listing, warn

# Matched in this letter case only, as 'Na' and 'None' are real categories.
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "<NA>", "NULL", "null")
CASES = (None, "keep", "fold")

_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,](?:00?|0{4,})")  # Three zeros may be a thousand.
_ALLELES = re.compile(r"(?:([^\W\d_])/?\1[ ;,/]*)+")  # Such as Aa, AaBb and A/a, once folded.
_NUMBER = re.compile(r"((?:^-)?[0-9]{1,99}(?:\.[0-9]+)?)")


def cell_text(value: object) -> str:
    """Write a typed cell as a person would: 7.0 is '7', and a date has no midnight."""
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e18:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def tidy_label(text: str) -> str:
    """Drop stray spaces and padding, and the '.0' that a whole number gains on its way through a float."""
    text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\0", "").strip()
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def folded(text: str) -> str:
    """What two spellings of one label have in common."""
    return _spelling(text).casefold()


def merged_labels(
    texts: Sequence[str], counts: Iterable[int], case: str | None = "fold", column: str | None = None
) -> list[str | None]:
    """Give each text the commonest spelling of its label, or None if it marks a missing value.

    Without a `case`, labels that look like alleles are refused. Merges are announced if `column` is named.
    """
    tidy = [tidy_label(text) for text in texts]
    uses: Counter[str] = Counter()
    for text, count in zip(tidy, counts, strict=True):
        uses[text] += count
    spellings = defaultdict(list)
    for text in sorted(uses.keys() - MISSING, key=lambda text: (-uses[text], text)):
        spellings[_spelling(text) if case == "keep" else folded(text)].append(text)
    merges = {key: group for key, group in spellings.items() if len(group) > 1}
    alleles = [
        text
        for key, group in merges.items()
        if case is None and _ALLELES.fullmatch(key) and len(set(map(_spelling, group))) > 1
        for text in group
    ]
    if alleles:
        raise InputError(
            f"The labels {listing(sorted(alleles), most=27)} differ only in letter case, as genotypes do. "
            "Say whether that matters: case='keep' tells them apart, and case='fold' merges them."
        )
    if merges and column is not None:
        named = "; ".join(f"{listing(others)} as {first!r}" for first, *others in merges.values())
        fix = " To tell letter cases apart, use case='keep'." if case is None else ""
        warn(f"In the column {column!r}, read {named}.{fix}")
    commonest = {text: group[0] for group in spellings.values() for text in group}
    return [commonest.get(text) for text in tidy]


def kept_apart(name: str, ours: Container[str], prefix: str) -> str:
    """Prefix a user's column name if it repeats one of ours, or one that the prefix would make."""
    return f"{prefix}{name}" if re.sub(f"^({prefix})+", "", str(name)) in ours else name


def numbered_names(name: str) -> Iterator[str]:
    """The name, then 'name-2', 'name-3' and so on, to take the first that is free."""
    return (name if n == 1 else f"{name}-{n}" for n in itertools.count(1))


def natural_order(label: object) -> list[Any]:
    """A sort key that puts day 2 before day 10."""
    parts = _NUMBER.split(str(label))
    return [(float(part), part) if k % 2 else part for k, part in enumerate(parts)]


def _spelling(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", tidy_label(text)).split()).removesuffix(".")

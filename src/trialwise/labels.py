"""When two spellings are one label, and the order in which labels are listed."""

import itertools
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import datetime, time

from trialwise.errors import InputError, listing, warn

# Matched in this letter case only, as 'Na' and 'None' are real categories.
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "#N/A", "<NA>", "NULL", "null")
# What `case` may be: unsaid, tell letter cases apart, or merge them.
CASES = (None, "keep", "fold")

_WHOLE = re.compile(r"(-?(?:0|[1-9][0-9]*))[.,](?:00?|0{4,})")  # Three zeros may be a thousand.
_ALLELES = re.compile(r"(?:([^\W\d_])/?\1[ ;,/]*)+")  # Such as Aa, AaBb and A/a, once folded.
_NUMBER = re.compile(r"((?:^-)?[0-9]{1,99}(?:\.[0-9]+)?)")
# A larger float keeps its exponent, as its last digits mean nothing.
_LARGEST_WRITTEN_WHOLE = 1e18
# Every genotype of three genes with two alleles each.
_MOST_GENOTYPES_LISTED = 27


def cell_text(value: object) -> str:
    """Write a typed cell as a person would: 7.0 is '7', and a date has no midnight."""
    if value is None or value != value:  # Only NaN and NaT differ from themselves.
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < _LARGEST_WRITTEN_WHOLE:
        return str(int(value))
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return as_text(value)


def as_text(value: object) -> str:
    """Return `str(value)`, except that bytes are decoded."""
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    return str(value)


def tidy_label(text: str) -> str:
    """Drop stray spaces and padding, and the '.0' that a whole number gains on its way through a float."""
    text = unicodedata.normalize("NFC", text).replace("\u00a0", " ").replace("\0", "").strip()
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else text


def folded(text: str) -> str:
    """Return what two spellings of one label have in common."""
    return _normalised(text).casefold()


def merged_labels(
    texts: Sequence[str], counts: Iterable[int], case: str | None = "fold", column: str | None = None
) -> list[str | None]:
    """Give each text the commonest spelling of its label, or None if it marks a missing value.

    Without a `case`, labels that look like alleles are refused. Merges are announced if `column` is named.
    """
    tidy_texts = [tidy_label(text) for text in texts]
    spellings_by_label = _spellings_by_label(tidy_texts, counts, case)
    merges = {label: spellings for label, spellings in spellings_by_label.items() if len(spellings) > 1}
    if case is None:
        _refuse_alleles(merges)
    if merges and column is not None:
        _warn_of_merges(merges, column, case)

    commonest = {}
    for spellings in spellings_by_label.values():
        for text in spellings:
            commonest[text] = spellings[0]
    return [commonest.get(text) for text in tidy_texts]


def _spellings_by_label(
    texts: Sequence[str], counts: Iterable[int], case: str | None
) -> dict[str, list[str]]:
    """Return each label's spellings, commonest first. Marks of a missing value are left out."""
    uses: Counter[str] = Counter()
    for text, count in zip(texts, counts, strict=True):
        uses[text] += count
    commonest_first = sorted(uses.keys() - MISSING, key=lambda text: (-uses[text], text))
    spellings_by_label = defaultdict(list)
    for text in commonest_first:
        label = _normalised(text) if case == "keep" else folded(text)
        spellings_by_label[label].append(text)
    return spellings_by_label


def _refuse_alleles(merges: dict[str, list[str]]) -> None:
    """Raise if spellings that would be merged look like genotypes, whose letter case matters."""
    genotypes = []
    for label, spellings in merges.items():
        differ_in_case = len({_normalised(text) for text in spellings}) > 1
        if differ_in_case and _ALLELES.fullmatch(label):
            genotypes.extend(spellings)
    if genotypes:
        listed = listing(sorted(genotypes), most=_MOST_GENOTYPES_LISTED)
        raise InputError(
            f"The labels {listed} differ only in letter case, as genotypes do. "
            "Say whether that matters: case='keep' tells them apart, and case='fold' merges them."
        )


def _warn_of_merges(merges: dict[str, list[str]], column: str, case: str | None) -> None:
    readings = "; ".join(f"{listing(others)} as {commonest!r}" for commonest, *others in merges.values())
    message = f"In the column {column!r}, read {readings}."
    if case is None:
        message += " To tell letter cases apart, use case='keep'."
    warn(message)


def kept_apart(name: str, ours: Container[str], prefix: str) -> str:
    """Prefix a user's column name if it repeats one of ours, or one that the prefix would make."""
    unprefixed = re.sub(f"^({prefix})+", "", str(name))
    if unprefixed in ours:
        return f"{prefix}{name}"
    return name


def numbered_names(name: str) -> Iterator[str]:
    """Yield the name, then 'name-2', 'name-3' and so on, for the caller to take the first that is free."""
    yield name
    for number in itertools.count(2):
        yield f"{name}-{number}"


def natural_order(label: object) -> list[str | tuple[float, str]]:
    """Return a sort key that puts day 2 before day 10."""
    key: list[str | tuple[float, str]] = []
    for position, piece in enumerate(_NUMBER.split(str(label))):
        is_digits = position % 2 == 1  # The split gives text and numbers by turns.
        key.append((float(piece), piece) if is_digits else piece)
    return key


def _normalised(text: str) -> str:
    """Return a label in one Unicode form, with single spaces and no final full stop. Letter case is kept."""
    words = unicodedata.normalize("NFKC", tidy_label(text)).split()
    return " ".join(words).removesuffix(".")

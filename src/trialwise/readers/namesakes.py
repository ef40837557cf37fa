"""Give sessions that share a name each a name of its own."""

from collections import defaultdict
from pathlib import Path

from trialwise.labels import folded
from trialwise.readers.sessions import printable


def unique_names(names: dict[Path, str]) -> dict[Path, str]:
    """Return a name for each path that no other has, even ignoring case. A name that is unique stays."""
    namesakes: dict[str, dict[Path, str]] = defaultdict(dict)
    for path, name in names.items():
        namesakes[folded(name)][path] = name
    taken = {key for key, group in namesakes.items() if len(group) == 1}

    unique = dict(names)
    for group in namesakes.values():
        if len(group) == 1:
            continue
        for path, longer_name in zip(group, _longer_names(group), strict=True):
            unique[path] = _numbered_if_taken(longer_name, taken)
            taken.add(folded(unique[path]))
    return unique


def _longer_names(namesakes: dict[Path, str]) -> list[str]:
    """Add the fewest parent folders that tell namesakes apart, and extensions within one folder."""
    folders = [path.parent for path in namesakes]
    last_names = []
    for path, name in namesakes.items():
        shares_folder = folders.count(path.parent) > 1
        last_names.append(path.name if shares_folder else name)

    greatest_depth = max(len(folder.parts) for folder in folders)
    names_by_depth = []
    for depth in range(greatest_depth):
        pairs = zip(folders, last_names, strict=True)
        names_by_depth.append([_with_folders(name, folder, depth) for folder, name in pairs])
    return max(names_by_depth, key=_count_different)  # Of those that tie, this is the first.


def _with_folders(name: str, folder: Path, depth: int) -> str:
    """Return a name after the last `depth` folders of the absolute path that it is in."""
    if depth == 0:
        return printable(name)
    below_root = folder.parts[1:]
    return printable("/".join([*below_root[-depth:], name]))


def _count_different(names: list[str]) -> int:
    return len({folded(name) for name in names})


def _numbered_if_taken(name: str, taken: set[str]) -> str:
    """Return the name, or else 'name (2)' and so on. Folders cannot part paths that differ only in case."""
    candidate = name
    number = 1
    while folded(candidate) in taken:
        number += 1
        candidate = f"{name} ({number})"
    return candidate

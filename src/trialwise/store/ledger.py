"""Who owns a file: it is ours if we listed its checksum, and only for as long as its content matches."""

import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from trialwise.errors import InputError, listing

Checksums = Mapping[str, int | None]  # By path within a folder. None where format 1 recorded none.
Content = bytes | Iterable[bytes]
_PARTIAL = ".trialwise-partial"


def checksum_of(path: Path) -> int | None:
    """Return a file's CRC-32, or None if it is no file."""
    if not path.is_file():
        return None
    checksum = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            checksum = zlib.crc32(chunk, checksum)
    return checksum


def was_edited(path: Path, checksum: int | None) -> bool:
    return os.path.lexists(path) and (checksum is None or checksum_of(path) != checksum)


def refuse_foreign(folder: Path, names: Iterable[str], ours: Checksums) -> None:
    foreign = sorted(name for name in set(names) - set(ours) if os.path.lexists(folder / name))
    if foreign:
        raise InputError(
            f"{folder} holds files that trialwise did not write: {listing(foreign)}. "
            "Move them, or choose another folder."
        )


def write_whole(path: Path, content: Content) -> int:
    """Write a file whole or not at all, and return its checksum."""
    partial = path.with_name(f".{path.name}{_PARTIAL}")
    checksum = 0
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            for chunk in [content] if isinstance(content, bytes) else content:
                file.write(chunk)
                checksum = zlib.crc32(chunk, checksum)
        partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()
    return checksum


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    """Explain a full disk, or a file or folder that is closed to us."""
    try:
        yield
    except OSError as error:
        name = f" ({Path(os.fsdecode(error.filename)).name})" if error.filename else ""
        advice = " Is it open in another program?" if isinstance(error, PermissionError) else ""
        raise InputError(
            f"Cannot write to {folder}: {error.strerror or error}{name}.{advice} "
            "Nothing that was saved there is lost."
        ) from error

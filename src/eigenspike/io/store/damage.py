"""Whatever is wrong with a result folder becomes one line."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from isal import isal_zlib

from eigenspike.data import InputError

_DOCUMENT_SUFFIXES = (".json", ".npz")


class DamagedResult(InputError):
    def __init__(self, folder: Path, reason: str) -> None:
        super().__init__(folder, reason)

    def __str__(self) -> str:
        folder, reason = self.args
        return f"The result in {folder} is damaged or incomplete ({reason}). Copy or make it again."


@contextmanager
def explained_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except (DamagedResult, MemoryError):
        raise
    except Exception as error:  # JSON, zip, NumPy and our own checks each raise their own types
        reason = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise DamagedResult(folder, " ".join(reason.split())[:200].rstrip(".")) from error


def checksums(folder: Path) -> dict[str, str]:
    """Of the files that are read back. Tables and the report are made again from those."""
    files = (path for path in sorted(folder.iterdir()) if path.suffix in _DOCUMENT_SUFFIXES)
    return {path.name: _checksum(path) for path in files if path.is_file()}


def verify(folder: Path, expected: Mapping[str, str]) -> None:
    for name, checksum in expected.items():
        if not (path := folder / Path(name).name).is_file():
            raise DamagedResult(folder, f"{name!r} is missing")
        if _checksum(path) != checksum:
            raise DamagedResult(folder, f"{name!r} is not as it was written")


def _checksum(path: Path) -> str:
    crc = 0
    with path.open("rb") as stream:
        while chunk := stream.read(2**20):
            crc = isal_zlib.crc32(chunk, crc)
    return f"{crc:08x}"

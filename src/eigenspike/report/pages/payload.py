"""What a page's scripts read, made small. assets/payload.js unpacks it."""

import gzip
import json
from base64 import b64encode

import numpy as np

_STORED_TYPES = "efBhi"  # NumPy's codes for what the page can read; the rest becomes float32


class Payload:
    """Values as JSON, and their arrays as binary, each stored once however often it is used."""

    def __init__(self) -> None:
        self._values: list[object] = []
        self._arrays: dict[tuple[str, int, bytes], int] = {}  # type code, row length, contents
        self._numbers: dict[int, int] = {}  # by id, which lasts as `_values` holds every array

    def add(self, value: object) -> int:
        """The number by which the page asks for it."""
        self._values.append(value)
        return len(self._values) - 1

    def packed(self) -> str:
        """Base 64 of gzip of: the values, a line each; the list of arrays; a zero; the arrays."""
        encoder = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=self._plain)
        lines = list(map(encoder.encode, self._values))
        lines.append(encoder.encode([(*form, len(data)) for *form, data in self._arrays]))
        parts = ["\n".join(lines).encode(), b"\0", *(data for _, _, data in self._arrays)]
        return b64encode(gzip.compress(b"".join(parts), compresslevel=3, mtime=0)).decode()

    def _plain(self, value: np.ndarray | np.generic) -> object:
        if isinstance(value, np.generic) or value.dtype.kind in "UO":
            return value.tolist()
        if id(value) not in self._numbers:
            self._numbers[id(value)] = self._pooled(value)
        return {"pooled": self._numbers[id(value)]}

    def _pooled(self, value: np.ndarray) -> int:
        if value.dtype == np.int32:
            value = value.view("i")  # on Windows its code is that of a long
        array = np.ascontiguousarray(value, None if value.dtype.char in _STORED_TYPES else "f")
        bits = array.reshape(-1).view(f"u{array.itemsize}")
        if array.dtype.kind == "f":  # along a curve or a train, each differs little from the last
            bits = np.concatenate([bits[:1], bits[1:] - bits[:-1]])
        # All first bytes, then all second bytes: the high ones are alike, and compress well.
        planes = bits.view(np.uint8).reshape(-1, array.itemsize).T.tobytes()
        key = array.dtype.char, array.shape[1] if array.ndim == 2 else 0, planes
        return self._arrays.setdefault(key, len(self._arrays))

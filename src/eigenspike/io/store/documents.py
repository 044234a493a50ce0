"""Writing and reading a document by its schema.

Where an array stands, the JSON holds `{"file": ..., "array": ...}`.
"""

import json
import math
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import NoneType
from typing import Any, get_args, get_type_hints
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

import numpy as np

from eigenspike.io.store.damage import explained_damage
from eigenspike.io.store.schema import Array, ByName, Document, Kind, ListOf, Record, Tree, Value

Arrays = dict[str, dict[str, Any]]  # by file, then by name

_hints: Callable[..., dict[str, Any]] = cache(get_type_hints)
_PLAIN: dict[str, Callable[[Any], Any]] = {
    "text": str,
    "integer": int,
    "number": float,
    "flag": bool,
}


def save(document: Document[Value], value: Value, folder: Path) -> None:
    arrays: Arrays = defaultdict(dict)
    tree = _encode(document.record, value, arrays, document.name, ())
    if document.compressed:
        tree = _without_repeats(tree, arrays, {})
    text = json.dumps(tree, allow_nan=False, separators=(",", ":"))
    (folder / f"{document.name}.json").write_text(text, encoding="utf-8")
    for file, named in arrays.items():
        _write_npz(folder / f"{file}.npz", named, document.compressed)


def _write_npz(path: Path, arrays: dict[str, np.ndarray], compressed: bool) -> None:
    """As NumPy does, whose level of compression takes three times as long to save 3% more."""
    with ZipFile(path, "w", ZIP_DEFLATED if compressed else ZIP_STORED, compresslevel=4) as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, array, allow_pickle=False)


def load(document: Document[Value], folder: Path, format_version: int) -> Value:
    with explained_damage(folder):
        tree = read_tree(folder, document.name)
        return from_tree(
            document.record, document.from_format_1(tree) if format_version < 2 else tree
        )


def to_tree(record: Record[Value], value: Value) -> Tree:
    """A value that holds no arrays, ready for JSON."""
    return _encode(record, value, {}, "", ())


def from_tree(record: Record[Value], tree: Tree) -> Value:
    return _decode(record, tree)


def read_tree(folder: Path, name: str) -> Tree:
    @cache
    def arrays_of(file: str) -> dict[str, np.ndarray]:
        with (folder / Path(file).name).open("rb") as stream:
            return dict(np.load(stream, allow_pickle=False))

    def resolved(node: Tree) -> Tree | np.ndarray:
        return arrays_of(node["file"])[node["array"]] if node.keys() == {"file", "array"} else node

    return json.loads((folder / f"{name}.json").read_bytes(), object_hook=resolved)


def _encode(kind: Kind, value: Any, arrays: Arrays, file: str, place: tuple[str, ...]) -> Any:
    def inner(kind: Kind, value: Any, key: str) -> Any:
        return _encode(kind, value, arrays, file, (*place, key))

    match kind:
        case _ if value is None:
            return None
        case Array():
            if value.dtype.hasobject:
                raise TypeError(f"{'.'.join(place)} holds objects, which only pickle stores.")
            arrays[file][".".join(place)] = value
            return {"file": f"{file}.npz", "array": ".".join(place)}
        case ListOf(item):
            return [inner(item, each, str(index)) for index, each in enumerate(value)]
        case ByName(item):
            return {key: inner(item, each, key) for key, each in value.items()}
        case Record(entries=entries):
            held = ((entry, getattr(value, entry.attribute or entry.name)) for entry in entries)
            return {
                entry.name: _encode(entry.kind, each, arrays, entry.name, ())
                if entry.own_file
                else inner(entry.kind, each, entry.name)
                for entry, each in held
            }
    plain = _PLAIN[kind](value)
    # JSON has no NaN or infinity; float() reads their names back.
    return str(plain) if kind == "number" and not math.isfinite(plain) else plain


def _without_repeats(node: Any, arrays: Arrays, seen: dict[object, Tree]) -> Any:
    """Equal arrays, as a plate's wells have many, are stored once, under the name of the first."""
    if isinstance(node, list):
        return [_without_repeats(each, arrays, seen) for each in node]
    if not isinstance(node, dict):
        return node
    if node.keys() != {"file", "array"}:
        return {key: _without_repeats(each, arrays, seen) for key, each in node.items()}
    named = arrays[Path(node["file"]).stem]
    array = named[node["array"]]
    first = seen.setdefault((array.dtype, array.shape, array.tobytes()), node)
    if first is not node:
        del named[node["array"]]
    return first


def _decode(kind: Kind, node: Any) -> Any:
    match kind, node:
        case (_, None) | (Array(), np.ndarray()):
            return node
        case ListOf(item), list() | tuple():
            return tuple(_decode(item, each) for each in node)
        case ByName(item), dict():
            return {key: _decode(item, each) for key, each in node.items()}
        case Record() as record, dict():
            given = {
                entry.attribute or entry.name: _decode(entry.kind, node[entry.name])
                for entry in record.entries
                if entry.name in node
            }
            for name in (name for name, value in given.items() if value is None):
                if NoneType not in get_args(_hints(record.type)[name]):
                    raise ValueError(f"{name} is empty")
            return record.type(**given)
        case str() as name, _:
            return _PLAIN[name](node)
    raise TypeError(f"a {type(node).__name__} stands where it cannot")

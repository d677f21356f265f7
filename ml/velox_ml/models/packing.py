"""Frozen dataclasses of arrays and text, to and from safetensors. Nothing is pickled."""

import dataclasses
import json
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np
from safetensors.numpy import load, save

T = TypeVar("T")
_LAYOUT = "layout.json"


def pack(value: Any) -> bytes:
    """Arrays become tensors; all else, and where the arrays go, becomes one JSON tensor."""
    tensors: dict[str, np.ndarray] = {}

    def describe(part: Any, path: str) -> Any:
        if isinstance(part, np.ndarray):
            tensors[path] = np.ascontiguousarray(part)
            return path
        if dataclasses.is_dataclass(part):
            part = {field.name: getattr(part, field.name) for field in dataclasses.fields(part)}
        if isinstance(part, dict):
            return {name: describe(child, f"{path}/{name}") for name, child in part.items()}
        return part

    layout = json.dumps(describe(value, "")).encode()
    return save({**tensors, _LAYOUT: np.frombuffer(layout, dtype=np.uint8)})


def unpack(kind: type[T], packed: bytes) -> T:
    """The inverse of `pack`. The classes come from `kind`'s annotations, never from the file."""
    tensors = load(packed)

    def rebuild(hint: Any, part: Any) -> Any:
        if part is None:
            return None
        if isinstance(hint, UnionType):
            hint = get_args(hint)[0]
        if hint is np.ndarray:
            return tensors[part]
        if isinstance(hint, type) and dataclasses.is_dataclass(hint):
            hints = get_type_hints(hint)
            return hint(**{name: rebuild(hints[name], child) for name, child in part.items()})
        if get_origin(hint) is dict:
            return {name: rebuild(get_args(hint)[1], child) for name, child in part.items()}
        return tuple(part) if get_origin(hint) is tuple else part

    return rebuild(kind, json.loads(tensors[_LAYOUT].tobytes()))


def packed_field(packed: bytes, name: str) -> Any:
    """One plain field of a packed value, such as the number of its format."""
    return json.loads(load(packed)[_LAYOUT].tobytes())[name]

"""Calls into PDFium in bulk. One by one, through its bindings, they cost three times as much."""

import ctypes
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pypdfium2 import raw

Array = NDArray[Any]


@cache
def quick(name: str) -> Any:
    """The same function with numbers for pointers, so that they can be compared and looked up."""

    def plain(kind: Any) -> Any:
        return ctypes.c_void_p if hasattr(kind, "contents") else kind

    function = getattr(raw, name)
    prototype = ctypes.PYFUNCTYPE(plain(function.restype), *map(plain, function.argtypes))
    return prototype(address(function))


def address(pointer: Any) -> int:
    return ctypes.cast(pointer, ctypes.c_void_p).value or 0


def each(name: str, *arguments: Iterable[object]) -> list[Any]:
    return list(map(quick(name), *arguments))


def fill(name: str, width: int, items: Sequence[int], owner: int = 0, kind: str = "f4") -> Array:
    """A row for each item, of the numbers that a function writes to its last arguments."""
    rows = np.zeros((len(items), width), kind)
    start, end = rows.ctypes.data, rows.ctypes.data + rows.nbytes
    given: list[Iterable[object]] = [repeat(ctypes.c_void_p(owner)), items] if owner else [items]
    outputs = len(quick(name).argtypes) - len(given)
    each(name, *given, *(range(start + 4 * at, end, 4 * width) for at in range(outputs)))
    return np.fmin(np.fmax(rows, -1e6, dtype=float), 1e6)  # a file may state any number


def wide_text(function: Any, *arguments: Any) -> str:
    """The result of a function that writes UTF-16 to a buffer."""
    buffer = ctypes.create_string_buffer(size := function(*arguments, None, 0))
    function(*arguments, ctypes.cast(buffer, function.argtypes[-2]), size)
    return buffer.raw[:-2].decode("utf-16-le", "ignore")

"""The C library, and the conversions that every call to it needs."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import _onnxgraph

from . import _errors

_LIBRARY_NAMES = {"win32": "libonnxgraph-1.dll", "darwin": "libonnxgraph.1.dylib"}
LIBRARY_PATH = os.path.join(
    os.path.dirname(_onnxgraph.__file__), _LIBRARY_NAMES.get(sys.platform, "libonnxgraph.so.1")
)

ffi: Any = _onnxgraph.ffi
lib: Any = ffi.dlopen(LIBRARY_PATH)
NULL = ffi.NULL

Pointer: TypeAlias = Any
Progress: TypeAlias = Callable[[int, int], object]

_EXCEPTIONS: dict[int, type[Exception]] = {
    lib.OG_ERROR_ARGUMENT: _errors.ArgumentError,
    lib.OG_ERROR_MEMORY: MemoryError,
    lib.OG_ERROR_IO: _errors.FileError,
    lib.OG_ERROR_FORMAT: _errors.FormatError,
    lib.OG_ERROR_NOT_FOUND: _errors.NotFoundError,
    lib.OG_ERROR_EXISTS: _errors.ExistsError,
    lib.OG_ERROR_GRAPH: _errors.GraphError,
    lib.OG_ERROR_LIMIT: _errors.LimitError,
    lib.OG_ERROR_UNSUPPORTED: _errors.UnsupportedError,
}


# Its `error` is what a callback that outlives one call raised, until the failed call returns.
interruption = threading.local()


def version() -> str:
    """Return the version of the C library."""
    return decode(lib.og_version())


def get_include() -> str:
    """Return the folder that holds `onnxgraph/onnxgraph.h`, for a C compiler's `-I`."""
    from importlib.resources import files

    # By way of a file, since an editable install has no such folder beside the library.
    header = files(_onnxgraph) / "include" / "onnxgraph" / "onnxgraph.h"
    return os.path.dirname(os.path.dirname(str(header)))


def get_library() -> str:
    """Return the path of the shared library, to link a C program with or to load."""
    return LIBRARY_PATH


def last_error() -> BaseException:
    """Return the exception for this thread's last failure."""
    raised: BaseException | None = vars(interruption).pop("error", None)
    if raised is not None and lib.og_error_code() == lib.OG_ERROR_CANCELLED:
        return raised
    message = ffi.string(lib.og_error_message()).decode("utf-8", "backslashreplace")
    return _EXCEPTIONS.get(lib.og_error_code(), _errors.Error)(message)


def check(status: int) -> None:
    """Raise unless the status is OG_OK."""
    if status:
        raise last_error()


def checked(pointer: Pointer) -> Pointer:
    """Return the result of a call that fails with NULL, or raise."""
    if not pointer:
        raise last_error()
    return pointer


def encode(text: str) -> bytes:
    """Return text as C wants it. Bytes that were not UTF-8 come back as they were read."""
    if not isinstance(text, str):
        raise TypeError(f"expected a str, not {type(text).__name__}")
    if "\0" in text:
        raise _errors.ArgumentError(f"{text!r} holds a NUL character")
    return text.encode("utf-8", "surrogateescape")


def encode_optional(text: str | None) -> Pointer:
    """Like `encode`, with NULL for None."""
    return NULL if text is None else encode(text)


def encode_path(path: str | os.PathLike[str]) -> bytes:
    """Return a path as C wants it."""
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise _errors.ArgumentError(f"{path!r} holds a NUL character")
    return encoded


def encode_all(names: Iterable[str]) -> list[bytes]:
    """Encode a list of names."""
    if isinstance(names, str):
        raise TypeError(f"expected a list of names, not the str {names!r}")
    return [encode(name) for name in names]


def name_array(names: Iterable[str] | None) -> tuple[Pointer, int]:
    """Return the pointer and count arguments for a list of names; NULL and 0 for None."""
    if names is None:
        return NULL, 0
    buffers = [ffi.new("char[]", name) for name in encode_all(names)]
    return [*buffers, NULL], len(buffers)


def string_array(strings: Iterable[str | bytes]) -> tuple[list[Pointer], list[int]]:
    """Return the pointer and length arguments for strings that may hold any bytes."""
    encoded = []
    for item in strings:
        if not isinstance(item, str | bytes):
            raise TypeError(f"expected a str or bytes, not {type(item).__name__}")
        encoded.append(item.encode("utf-8", "surrogateescape") if isinstance(item, str) else item)
    return [ffi.new("char[]", item) for item in encoded], [len(item) for item in encoded]


def decode(pointer: Pointer) -> str:
    """Return a C string, which is not NULL, as text."""
    data: bytes = ffi.string(pointer)
    return data.decode("utf-8", "surrogateescape")


def decode_optional(pointer: Pointer) -> str | None:
    """Like `decode`, with None for NULL."""
    return decode(pointer) if pointer else None


def decode_each(getter: Callable[[Pointer, int], Pointer], handle: Pointer) -> list[str]:
    """Return what an indexed getter gives until it gives NULL."""
    texts: list[str] = []
    while pointer := getter(handle, len(texts)):
        texts.append(decode(pointer))
    return texts


def read_strings(getter: Callable[..., Pointer], handle: Pointer, count: int) -> list[bytes]:
    """Return the strings of an attribute or tensor."""
    length = ffi.new("size_t *")
    return [ffi.unpack(checked(getter(handle, index, length)), length[0]) for index in range(count)]


def take_list(function: Callable[..., Pointer], *arguments: object) -> list[Pointer]:
    """Call a function whose last parameter receives a count; copy its list and free it."""
    count = ffi.new("size_t *")
    array = checked(function(*arguments, count))
    try:
        items: list[Pointer] = ffi.unpack(array, count[0])
    finally:
        lib.og_free(array)
    return items


@contextmanager
def callback(c_type: str, function: Callable[..., object]) -> Iterator[Pointer]:
    """Give a C callback. What it raises makes it return 0, and is raised as the block ends."""
    raised: list[BaseException] = []
    try:
        yield ffi.callback(c_type, function, onerror=lambda _, error, __: raised.append(error))
    except _errors.Error:
        if not raised:
            raise
    if raised:
        raise raised.pop(0)


@contextmanager
def progress_options(c_type: str, progress: Progress | None) -> Iterator[Pointer]:
    """Give an options struct for a long call, which Ctrl-C or an error in `progress` cancels."""

    # Python runs its signal handlers on entering this, so it is needed even with no listener.
    def report(_context: Pointer, done: int, total: int) -> bool:
        if progress is not None:
            progress(done, total)
        return True

    with callback("og_progress_fn", report) as pointer:
        yield ffi.new(f"{c_type} *", {"size": ffi.sizeof(c_type), "progress": pointer})


def thread_count(threads: int | None) -> int:
    """Return the `threads` member of options; None is one for each core."""
    if threads is not None and threads < 1:
        raise _errors.ArgumentError(f"threads is {threads}, but the work needs at least one")
    return int(lib.OG_THREADS_ALL) if threads is None else threads


@contextmanager
def save_options(progress: Progress | None, threads: int | None) -> Iterator[Pointer]:
    with progress_options("og_save_options", progress) as options:
        options.threads = thread_count(threads)
        yield options

"""What all handles share: ownership, identity, transactions, text fields and metadata."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator, Mapping, MutableMapping
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ._lock import Locking, acquire, add_lock, holding, release
from ._native import NULL, Pointer, check, checked, decode, decode_each, encode, ffi, lib

if TYPE_CHECKING:
    from typing_extensions import Self

Value = TypeVar("Value")


def own_model(pointer: Pointer) -> Pointer:
    """Tie a new C model's life to that of its pointer object, and return that.

    The cycle collector does not track a plain cffi pointer, so it dies only after every
    `__del__` that could still reach it has run. `ffi.gc` would free the model among them.
    """
    add_lock(checked(pointer))
    weakref.finalize(pointer, lib.og_model_free, ffi.cast("og_model *", pointer)).atexit = False
    return pointer


class Transaction:
    """A `with` block whose edits happen whole or not at all, while other threads wait."""

    __slots__ = ("_root",)

    def __init__(self, root: Pointer) -> None:
        self._root = root

    def __enter__(self) -> None:
        lock = acquire(self._root, may_borrow=False)
        try:
            check(lib.og_model_begin(self._root))
        except BaseException:
            lock.release()
            raise

    def __exit__(self, error_type: object, error: object, traceback: object) -> None:
        try:
            end = lib.og_model_commit if error_type is None else lib.og_model_rollback
            check(end(self._root))
        finally:
            release(self._root)


class Handle(Locking):
    """A C handle `_c`, and `_root`, the pointer that keeps its model alive."""

    __slots__ = ("__weakref__", "_c", "_root")

    def __init__(self, pointer: Pointer, root: Pointer) -> None:
        self._c = pointer
        self._root = root

    @classmethod
    def _optional(cls, pointer: Pointer, root: Pointer) -> Self | None:
        return cls(pointer, root) if pointer else None

    def __eq__(self, other: object) -> bool:
        if type(other) is not type(self):
            return NotImplemented
        return bool(self._c == other._c)

    def __hash__(self) -> int:
        return hash(self._c)

    def __reduce__(self) -> tuple[Any, ...]:
        # Else copy.copy() would give a second name for the same thing.
        raise TypeError(
            f"a {type(self).__name__} is part of its model; copy the model, or add it to another"
        )


class Text:
    """A text field of a handle, given by its C getter and setter."""

    def __init__(self, getter: Callable[..., Pointer], setter: Callable[..., int], doc: str):
        self._getter = getter
        self._setter = setter
        self.__doc__ = doc

    @overload
    def __get__(self, handle: None, owner: type) -> Text: ...
    @overload
    def __get__(self, handle: Handle, owner: type) -> str: ...
    def __get__(self, handle: Handle | None, owner: type) -> Text | str:
        if handle is None:
            return self
        with holding(handle._root):
            return decode(self._getter(handle._c))

    def __set__(self, handle: Handle, text: str) -> None:
        with holding(handle._root):
            check(self._setter(handle._c, encode(text)))


class LiveMapping(Locking, MutableMapping[str, Value]):
    """A mapping that is a view of a handle's data."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._root = handle._root

    def _keys(self) -> list[str]:
        raise NotImplementedError

    def _assign(self, items: Mapping[str, Value]) -> None:
        items = dict(items)
        with Transaction(self._root):
            self.clear()
            self.update(items)

    def clear(self) -> None:
        for key in self._keys():
            del self[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys())

    def __len__(self) -> int:
        return len(self._keys())

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Metadata(LiveMapping[str]):
    """The metadata properties of a handle."""

    def __init__(self, handle: Handle, field: MetadataField) -> None:
        super().__init__(handle)
        self._field = field

    def _keys(self) -> list[str]:
        return list(dict.fromkeys(decode_each(self._field.key, self._handle._c)))

    def __getitem__(self, key: str) -> str:
        value = self._field.getter(self._handle._c, encode(key))
        if not value:
            raise KeyError(key)
        return decode(value)

    def __setitem__(self, key: str, value: str) -> None:
        check(self._field.setter(self._handle._c, encode(key), encode(value)))

    def __delitem__(self, key: str) -> None:
        if key not in self:
            raise KeyError(key)
        check(self._field.setter(self._handle._c, encode(key), NULL))


class MetadataField:
    """The metadata properties, as a live mapping from text to text."""

    def __init__(
        self,
        key: Callable[..., Pointer],
        getter: Callable[..., Pointer],
        setter: Callable[..., int],
    ) -> None:
        self.key = key
        self.getter = getter
        self.setter = setter

    @overload
    def __get__(self, handle: None, owner: type) -> MetadataField: ...
    @overload
    def __get__(self, handle: Handle, owner: type) -> Metadata: ...
    def __get__(self, handle: Handle | None, owner: type) -> MetadataField | Metadata:
        return self if handle is None else Metadata(handle, self)

    def __set__(self, handle: Handle, items: Mapping[str, str]) -> None:
        Metadata(handle, self)._assign(items)

"""One lock for each model: C lets one thread use it at a time, and calls release the GIL."""

from __future__ import annotations

import functools
import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from ._errors import ArgumentError
from ._native import NULL, Pointer, callback, lib
from ._trim import trim

_IN_A_CALL = "a callback or signal handler cannot use the model in the middle of a long call"


class _Busy:
    """Stands in for a lock that is held. Other threads wait as ever, and its holder is refused."""

    def __init__(self, lock: threading.RLock, cause: str = _IN_A_CALL) -> None:
        self.lock = lock
        self.cause = cause
        self.refuses = True

    def acquire(self, blocking: bool = True) -> bool:
        if not self.lock.acquire(blocking):
            return False
        if self.refuses:
            self.lock.release()
            raise ArgumentError(self.cause)
        return True

    def release(self) -> None:
        self.lock.release()


_locks: dict[int, threading.RLock | _Busy] = {}

# For each model whose holder waits for another: which one. A thread needs `_parked` to leave.
_awaited: dict[int, int] = {}
_parked = threading.RLock()

# These look at nothing in the model, and the next ones change nothing.
_LOCKLESS = {"__init__", "__eq__", "__hash__", "__init_subclass__"}
_READERS = {"__len__", "__getitem__", "__iter__", "__contains__", "__repr__", "get"}


def _real_locks() -> dict[int, Any]:
    locks = _locks.copy()
    return {key: lock.lock if isinstance(lock, _Busy) else lock for key, lock in locks.items()}


def _wait_for(key: int, may_borrow: bool) -> threading.RLock | _Busy:
    """Take a lock that another thread holds, and return what to release.

    If that thread waits for this one, it cannot touch its model, which is lent to this one instead.
    """
    held = {each for each, lock in _real_locks().items() if lock._is_owned()}
    with _parked:
        last = key
        while last in _awaited and last not in held:
            last = _awaited[last]
        if last in held:
            if not may_borrow or isinstance(_locks[key], _Busy):
                raise ArgumentError("two threads each hold a model that the other one waits for")
            _parked.acquire()
            return _parked
        _awaited.update(dict.fromkeys(held, key))
    lock = _locks[key]
    try:
        lock.acquire()
    finally:
        if held:
            with _parked:
                for each in held:
                    del _awaited[each]
    return lock


def acquire(root: Pointer, may_borrow: bool = True) -> threading.RLock | _Busy:
    """Take a model's lock, and return what to release."""
    lock = _locks[id(root)]
    return lock if lock.acquire(False) else _wait_for(id(root), may_borrow)


def release(root: Pointer) -> None:
    """Release a lock that was not borrowed."""
    _locks[id(root)].release()


class holding:
    """A `with` block that holds a model's lock."""

    __slots__ = ("_lock", "_root")

    def __init__(self, root: Pointer) -> None:
        self._root = root

    def __enter__(self) -> None:
        self._lock = acquire(self._root)

    def __exit__(self, *_: object) -> None:
        self._lock.release()


_FORK_PATIENCE = 1.0
_forking = threading.local()


def _before_fork() -> None:
    """Let the calls under way end, so that the child gets whole models."""
    deadline = time.monotonic() + _FORK_PATIENCE
    _forking.held = {
        key: lock
        for key, lock in _real_locks().items()
        if lock.acquire(timeout=max(deadline - time.monotonic(), 0))
    }


def _after_fork() -> None:
    for lock in _forking.held.values():
        lock.release()


def _after_fork_in_child() -> None:
    global _parked
    _parked = threading.RLock()
    _awaited.clear()
    for key, lock in _real_locks().items():
        if key not in _forking.held and not lock.acquire(False):
            cause = "another thread was using the model when this process was forked"
            _locks[key] = _Busy(threading.RLock(), cause)
        elif key not in _forking.held:
            lock.release()
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child
    )


def add_lock(root: Pointer) -> None:
    """Give a new model its lock."""
    _locks[id(root)] = threading.RLock()
    weakref.finalize(root, _locks.pop, id(root)).atexit = False


@contextmanager
def busy(root: Pointer, refuses: bool = True) -> Iterator[None]:
    """Keep what a C call calls back from using its model or, without `refuses`, let it again.

    The caller holds the lock.
    """
    before = _locks[id(root)]
    lock = before.lock if isinstance(before, _Busy) else before
    stand_in = _Busy(lock)
    try:
        _locks[id(root)] = stand_in if refuses else lock
        yield
    finally:
        stand_in.refuses = False
        _locks[id(root)] = before


def _hear_signals(_context: Pointer, _done: int, _total: int) -> bool:
    """Python runs its signal handlers on entering this."""
    return True


@contextmanager
def interruptible(root: Pointer) -> Iterator[None]:
    """Let Ctrl-C cancel a long call that takes no options. The caller holds the lock."""
    with callback("og_progress_fn", _hear_signals) as listener, busy(root):
        lib.og_model_set_progress(root, listener, NULL)
        try:
            yield
        finally:
            lib.og_model_set_progress(root, NULL, NULL)


def _locked(function: Callable[..., object], edits: bool) -> Callable[..., Any]:
    @functools.wraps(function)
    def method(self: Locking, /, *arguments: object, **keywords: object) -> object:
        root = self._root
        lock = _locks[id(root)]
        if not lock.acquire(False):
            lock = _wait_for(id(root), may_borrow=True)
        try:
            result = function(self, *arguments, **keywords)
            if edits and lib.og_model_is_worth_trimming(root):
                trim(root)
            return result
        finally:
            lock.release()

    return method


class Locking:
    """Makes each public method and property of a subclass hold the lock of its model, `_root`.

    A method that hands C a part of another model must take that one's lock too.
    """

    __slots__ = ()
    _root: Pointer

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        members: dict[str, Any] = {}
        for base in reversed(cls.__mro__):
            members.update(vars(base))
        for name, member in members.items():
            if name in _LOCKLESS or (name.startswith("_") and not name.endswith("__")):
                continue
            if isinstance(member, property) and member.fget and _is_ours(member.fget):
                setter = member.fset and _locked(member.fset, edits=True)
                getter = _locked(member.fget, edits=False)
                setattr(cls, name, property(getter, setter, doc=member.__doc__))
            elif _is_ours(member):
                setattr(cls, name, _locked(member, edits=name not in _READERS))


def _is_ours(member: object) -> bool:
    """Return whether it is a function of this package that takes no lock yet."""
    return (
        isinstance(member, FunctionType)
        and member.__module__.startswith(f"{__package__}.")
        and not hasattr(member, "__wrapped__")
    )

"""Values that wait for their readers."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Hashable
from typing import Any


class Store:
    """Holds values in memory up to a limit, and the others in a file without a name."""

    def __init__(self, limit: int) -> None:
        self._room = limit
        self._held: dict[Hashable, Any] = {}
        self._offsets: dict[Hashable, int] = {}
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def __enter__(self) -> Store:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __contains__(self, key: Hashable) -> bool:
        return key in self._held or key in self._offsets

    def __setitem__(self, key: Hashable, value: Any) -> None:
        size = getattr(value, "nbytes", 0)
        if size <= self._room:
            self._room -= size
            self._held[key] = value
        else:
            self._offsets[key] = self._file.seek(0, 2)
            pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)

    def __getitem__(self, key: Hashable) -> Any:
        if key in self._held:
            return self._held[key]
        self._file.seek(self._offsets[key])
        return pickle.load(self._file)

    def discard(self, key: Hashable) -> None:
        self._room += getattr(self._held.pop(key, None), "nbytes", 0)
        if self._offsets.pop(key, None) is not None and not self._offsets:
            self._file.truncate(0)

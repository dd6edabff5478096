"""Rules as text."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TypeAlias

from ._errors import ArgumentError, FileError, FormatError, MissingFileError
from ._native import check, checked, encode, encode_optional, ffi, lib


class Rules:
    """Compiled rules of the form "PATTERN => REPLACEMENT", in order, for `Model.rewrite`.

    Each source is the text of one or more rules, or a `pathlib.Path` to a file of them. A bad rule
    raises `ArgumentError` with its line and column.
    """

    __slots__ = ("_c",)

    def __init__(self, *sources: str | os.PathLike[str]) -> None:
        self._c = ffi.gc(checked(lib.og_rules_new()), lib.og_rules_free)
        for source in sources:
            is_file = isinstance(source, os.PathLike)
            text = encode(_read(source) if isinstance(source, os.PathLike) else source)
            origin = os.fspath(source) if is_file else None
            if not is_file and b"=>" not in text and os.path.isfile(text):
                raise ArgumentError(f"{source!r} is taken as a rule; give a file as a pathlib.Path")
            check(lib.og_rules_add(self._c, text, len(text), encode_optional(origin)))

    def __len__(self) -> int:
        return int(lib.og_rules_count(self._c))

    def __repr__(self) -> str:
        return f"<Rules: {len(self)}>"


RuleSource: TypeAlias = Rules | str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def _read(path: os.PathLike[str]) -> str:
    try:
        with open(path, "rb") as file:
            data = file.read()
        # PowerShell writes UTF-16 for `>`, and always with its byte order mark.
        is_utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))
        return data.decode("utf-16" if is_utf16 else "utf-8", "surrogateescape")
    except UnicodeError as error:
        raise FormatError(f"cannot read {os.fspath(path)!r}: {error}") from None
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileError
        raise kind(f"cannot read {os.fspath(path)!r}: {error.strerror}") from None


def as_rules(source: RuleSource) -> Rules:
    """Return the source, compiled. There must be a rule in it."""
    if not isinstance(source, Rules):
        source = Rules(source) if isinstance(source, str | os.PathLike) else Rules(*source)
    if not source:
        raise ArgumentError("there is no rule to apply")
    return source

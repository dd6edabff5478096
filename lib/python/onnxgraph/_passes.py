"""Listing and running passes."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal, get_args

from ._errors import ArgumentError, NotFoundError
from ._native import (
    Pointer,
    Progress,
    callback,
    decode,
    decode_each,
    decode_optional,
    encode,
    encode_all,
    ffi,
    lib,
    progress_options,
)

# In the order of their numbers in C, from 1.
OptionKind = Literal["flag", "integer", "real", "text", "texts", "node", "nodes", "values"]
NoteKind = Literal["warning", "assumption", "declined", "needs-opset", "remark"]


@dataclass(frozen=True, slots=True)
class PassOption:
    """An option of a pass.

    Attributes:
        name: The keyword that `Model.run_passes` takes, such as "max_kernel".
        kind: What it takes. "texts" and "nodes" are lists. So is "values", of names or
            wildcards, for which True means all.
        summary: What it does, in one line.
    """

    name: str
    kind: OptionKind
    summary: str


@dataclass(frozen=True, slots=True)
class Pass:
    """A built-in rewrite of a whole model.

    Attributes:
        name: What `Model.run_passes` calls it.
        summary: What it does, in one line.
        simplifies: `Model.simplify` runs it.
        exact: Results stay the same, up to floating-point rounding.
        changes_results: Results may change.
        nonstandard: The model may no longer be standard ONNX.
        needs_options: It cannot run without an option, which the summary names.
        group: What it is for: "simplify", "fuse", "convert", "precision" or "npu".
        runs_by_default: `onnxgraph optimize` runs it when no pass is named.
        options: The options that it takes.
    """

    name: str
    summary: str
    simplifies: bool
    exact: bool
    changes_results: bool
    nonstandard: bool
    needs_options: bool
    group: str = ""
    runs_by_default: bool = False
    options: tuple[PassOption, ...] = ()


@dataclass(frozen=True, slots=True)
class Rewrite:
    """One thing that a pass did.

    Attributes:
        pass_name: Which pass.
        subject: The name of the node or weight; for an unnamed node that of its first output.
        message: What was done.
    """

    pass_name: str
    subject: str
    message: str


@dataclass(frozen=True, slots=True)
class Note:
    """What a run says besides its rewrites.

    Attributes:
        kind: A "warning"; an "assumption" on which the result rests; why a node was "declined",
            with `explain`; a node that "needs-opset"; or a "remark" on a choice.
        pass_name: Which pass; None for the run as a whole.
        subject: As in a `Rewrite`; it may be empty.
        message: The text.
        opset: For "needs-opset", the first that would allow the rewrite.
    """

    kind: NoteKind
    pass_name: str | None
    subject: str
    message: str
    opset: int | None = None


class Report(list[Rewrite]):
    """The rewrites of a run, as a list. `notes` has what else it said."""

    def __init__(self, rewrites: Iterable[Rewrite] = ()) -> None:
        super().__init__(rewrites)
        self.notes: list[Note] = []


def _describe_options(pointer: Pointer) -> Iterator[PassOption]:
    for index, name in enumerate(decode_each(lib.og_pass_option_name, pointer)):
        yield PassOption(
            name.replace("-", "_"),
            get_args(OptionKind)[lib.og_pass_option_kind(pointer, index) - 1],
            decode(lib.og_pass_option_summary(pointer, index)),
        )


def _describe(pointer: Pointer) -> Pass:
    flags = lib.og_pass_flags(pointer)
    return Pass(
        decode(lib.og_pass_name(pointer)),
        decode(lib.og_pass_summary(pointer)),
        simplifies=bool(flags & lib.OG_PASS_SIMPLIFY),
        exact=bool(flags & lib.OG_PASS_EXACT),
        changes_results=bool(flags & lib.OG_PASS_CHANGES_RESULTS),
        nonstandard=bool(flags & lib.OG_PASS_NONSTANDARD),
        needs_options=bool(flags & lib.OG_PASS_NEEDS_OPTIONS),
        group=decode(lib.og_pass_group(pointer)),
        runs_by_default=lib.og_pass_runs_by_default(pointer),
        options=tuple(_describe_options(pointer)),
    )


def passes() -> tuple[Pass, ...]:
    """Return every pass."""
    return tuple(_describe(lib.og_pass_at(index)) for index in range(lib.og_pass_count()))


def get_pass(name: str) -> Pass:
    """Return the pass of that name, or raise `NotFoundError`."""
    pointer = lib.og_pass_find(encode(name))
    if not pointer:
        raise NotFoundError(f"there is no pass named {name!r}")
    return _describe(pointer)


def name_list(names: Iterable[str], kept: list[Pointer]) -> tuple[Pointer, int]:
    """Return a pointer and a count for a struct. `kept` holds their memory."""
    buffers = [ffi.new("char[]", name) for name in encode_all(names)]
    array = ffi.new("char *[]", buffers)
    kept += [*buffers, array]
    return array, len(buffers)


def _settings(options: Mapping[str, object]) -> Iterator[str]:
    """Spell keyword arguments as og_pass_options.settings. None leaves an option out."""
    kinds = {option.name: option.kind for each in passes() for option in each.options}
    for keyword, value in options.items():
        if keyword not in kinds:
            raise TypeError(f"no pass has an option {keyword!r}; there are {', '.join(kinds)}")
        name = keyword.replace("_", "-")
        if value is None:
            continue
        if kinds[keyword] == "values" and isinstance(value, bool):
            yield from [name] * value
        elif kinds[keyword] in ("texts", "nodes", "values"):
            if isinstance(value, str) or not isinstance(value, Iterable):
                raise TypeError(f"{keyword} takes a list of names, not {value!r}")
            yield from (f"{name}=" + item for item in value)
        else:
            yield f"{name}={int(bool(value)) if kinds[keyword] == 'flag' else value}"


@contextmanager
def pass_options(
    report: Report,
    skip: Iterable[str] = (),
    dry_run: bool = False,
    max_growth: int = 1024,
    progress: Progress | None = None,
    explain: bool = False,
    settings: Mapping[str, object] | None = None,
    no_shared_symbols: bool = False,
) -> Iterator[Pointer]:
    """Give the options that every run takes. It fills in `report`, and then issues the warnings."""
    if max_growth < 0:
        raise ArgumentError("max_growth is negative")

    def hear(_context: Pointer, source: Pointer, subject: Pointer, message: Pointer) -> None:
        report.append(Rewrite(decode(lib.og_pass_name(source)), decode(subject), decode(message)))

    def hear_note(_context: Pointer, note: Pointer) -> None:
        source = getattr(note, "pass")
        report.notes.append(
            Note(
                get_args(NoteKind)[note.kind - 1],
                decode_optional(source and lib.og_pass_name(source)),
                decode(note.subject),
                decode(note.message),
                note.opset or None,
            )
        )

    kept: list[Pointer] = []
    with (
        callback("og_rewrite_fn", hear) as listener,
        callback("og_note_fn", hear_note) as note_listener,
        progress_options("og_pass_options", progress) as options,
    ):
        options.flags = (lib.OG_RUN_DRY if dry_run else 0) | (lib.OG_RUN_EXPLAIN if explain else 0)
        options.flags |= lib.OG_RUN_NO_SHARED_SYMBOLS if no_shared_symbols else 0
        options.skip, options.skip_count = name_list(skip, kept)
        if settings:
            options.settings, options.setting_count = name_list(_settings(settings), kept)
        options.report = listener
        options.note = note_listener
        # To C, 0 would mean the default.
        options.max_growth = max_growth or 1
        yield options
    for note in report.notes:
        if note.kind == "warning":
            # Above this frame are the context manager, the method, and the method's lock.
            warnings.warn(": ".join(filter(None, [note.subject, note.message])), stacklevel=5)

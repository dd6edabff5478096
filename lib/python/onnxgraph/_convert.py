"""Fitting a model to an opset or a list of operators."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ._errors import ArgumentError, UnsupportedError
from ._native import Pointer, callback, decode, decode_optional, ffi, lib
from ._passes import Report, Rewrite, name_list


@dataclass(frozen=True, slots=True)
class Misfit:
    """A node that does not fit the target of a conversion as it is.

    Attributes:
        node: Its name; for an unnamed node that of its first output.
        domain: That of its operator; "" for the default one.
        op_type: Its operator.
        function: The local function that it lies in, or None.
        cause: Why it does not fit.
        obstacle: Why it cannot be mended; None if it can.
        help: What would get past the obstacle, or None.
    """

    node: str
    domain: str
    op_type: str
    function: str | None
    cause: str
    obstacle: str | None
    help: str | None


class ConversionReport(Report):
    """The `Report` of a conversion. `misfits` has each node that did not fit."""

    def __init__(self, rewrites: Iterable[Rewrite] = ()) -> None:
        super().__init__(rewrites)
        self.misfits: list[Misfit] = []


class ConversionError(UnsupportedError):
    """Some nodes cannot be converted. `misfits` has those, and the message lists them."""

    def __init__(self, message: str, misfits: Iterable[Misfit] = ()) -> None:
        super().__init__(message)
        self.misfits = list(misfits)


def _refusal(misfits: list[Misfit]) -> ConversionError:
    lines = [f"{len(misfits)} node{'s' * (len(misfits) > 1)} cannot be converted:"]
    for each in misfits:
        place = f" of function {each.function!r}" if each.function else ""
        operator = repr(each.op_type)[1:-1]
        reason = f"{each.cause}, and {each.obstacle}; {each.help}"
        lines.append(f"  node {each.node!r} ({operator}){place}: {reason}")
    return ConversionError("\n".join(lines), misfits)


@contextmanager
def convert_options(
    report: ConversionReport,
    opset: int | None,
    ir_version: int | None,
    without: Iterable[str],
    ops: Iterable[str] | None,
    standard_only: bool,
    dry_run: bool,
) -> Iterator[Pointer]:
    """Give the target of a conversion. It fills in `report`, and raises for the refused nodes."""
    if 0 in (opset, ir_version):
        raise ArgumentError("0 is not a version; None leaves it as it is")

    def hear(_context: Pointer, misfit: Pointer) -> None:
        report.misfits.append(
            Misfit(
                decode(misfit.node),
                decode(misfit.domain),
                decode(misfit.op_type),
                decode(misfit.function) or None,
                decode(misfit.cause),
                decode_optional(misfit.obstacle),
                decode_optional(misfit.help),
            )
        )

    kept: list[Pointer] = []
    target = ffi.new("og_convert_options *", {"size": ffi.sizeof("og_convert_options")})
    target.flags = lib.OG_CONVERT_STANDARD_ONLY if standard_only else 0
    target.opset, target.ir_version = opset or 0, ir_version or 0
    target.without, target.without_count = name_list(without, kept)
    if ops is not None:
        target.ops, target.op_count = name_list(ops, kept)
    try:
        with callback("og_misfit_fn", hear) as listener:
            target.misfit = listener
            yield target
    except UnsupportedError:
        refused = [each for each in report.misfits if each.obstacle]
        if not refused:
            raise
        if not dry_run:
            raise _refusal(refused) from None

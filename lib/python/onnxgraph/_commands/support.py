"""What the commands share: the habits of the C command, and the options that give inputs."""

from __future__ import annotations

import argparse
import io
import math
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NoReturn

from .. import Difference, Error, Model, Range, load
from .._native import Progress
from .._runtime.feeds import list_inputs

EXIT_TROUBLE = 2


def printable(text: str) -> str:
    """A name from a model must not steer the terminal."""
    return "".join(
        each
        if each.isprintable()
        else "".join(f"\\x{byte:02x}" for byte in each.encode("utf-8", "surrogateescape"))
        for each in text
    )


class Parser(argparse.ArgumentParser):
    """Gives help and complains as the C command does."""

    def __init__(self, name: str, operands: str, description: str, example: str) -> None:
        super().__init__(
            prog=f"onnxgraph {name}",
            usage=argparse.SUPPRESS,
            description=f"Usage: onnxgraph {name} [OPTION]... {operands}\n\n{description}",
            epilog=f"Example:\n  onnxgraph {name} {example}",
            formatter_class=partial(
                argparse.RawDescriptionHelpFormatter, max_help_position=24, width=80
            ),
            add_help=False,
        )
        for operand in operands.split():
            self.add_argument(operand, help=argparse.SUPPRESS)
        self.option = self.add_argument_group("Options").add_argument
        self.option(
            "--inputs",
            metavar="FILE",
            action="append",
            help="A sample, from numpy.savez; may be repeated",
        )
        self.option(
            "--dim",
            metavar="SYMBOL=SIZE",
            action="extend",
            type=_sizes,
            default=[],
            help="Size a symbol of the random inputs (default 2)",
        )
        self.option("--seed", metavar="N", type=count, default=0, help="Seed the random inputs")
        self.option(
            "--spectrum", action="store_true", help="Judge a waveform by its magnitude spectrum"
        )

    def error(self, message: str) -> NoReturn:
        hint = f"Try '{self.prog} --help'."
        self.exit(EXIT_TROUBLE, f"{self.prog}: {printable(message)}\n{hint}\n")

    def run(self, command: Callable[[argparse.Namespace], int]) -> int:
        """Parse the command line and return the exit status. A failure is not a traceback."""
        self.option("--json", action="store_true", help="Report as JSON, with every node's figures")
        self.option("-h", "--help", action="help", help="Show this help")
        # Into a pipe, Windows would write its local code page, which lacks most characters.
        for stream in (sys.stdout, sys.stderr):
            if sys.platform == "win32" and isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", newline="\n")
        arguments = self.parse_args()
        # Like Ctrl-C, it must not leave a piece of the model among the temporary files.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            status = command(arguments)
            sys.stdout.flush()
        except KeyboardInterrupt:
            return 128 + signal.SIGINT
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return EXIT_TROUBLE
        except (Error, OSError, ImportError, MemoryError) as error:
            lines = (str(error) or "out of memory").split("\n")
            print(f"{self.prog}:", "\n".join(map(printable, lines)), file=sys.stderr)
            return EXIT_TROUBLE
        return status


def count(text: str) -> int:
    if not re.fullmatch(r"[0-9]+", text.strip()):
        raise argparse.ArgumentTypeError(f"needs a whole number from 0 up, not '{text}'")
    return int(text)


def share(text: str) -> float:
    """Read "0.02" or "2%"."""
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"needs a number such as 0.02, not '{text}'") from None


def _sizes(text: str) -> list[tuple[str, int]]:
    sizes = []
    for pair in re.findall(r"(?:\\.|[^,])+", text):
        symbol, _, size = pair.rpartition("=")
        if not symbol:
            raise argparse.ArgumentTypeError(f"needs SYMBOL=SIZE, not '{pair}'")
        sizes.append((re.sub(r"\\([,=\\])", r"\1", symbol.strip()), count(size)))
    return sizes


def model_operand(operand: str) -> Model | str:
    return load(sys.stdin.buffer) if operand == "-" else operand


@contextmanager
def progress_bar(verb: str) -> Iterator[Progress | None]:
    """Give a function that draws a bar on a terminal, once a job has lasted a while."""
    if not sys.stderr.isatty() or os.environ.get("TERM", "dumb") == "dumb":
        yield None
        return
    next_drawing = time.monotonic() + 0.25

    def draw(done: int, total: int) -> None:
        nonlocal next_drawing
        if time.monotonic() >= next_drawing:
            bar = "#" * (30 * done // total)
            print(
                f"\r{verb} [{bar:30}] {done / total:4.0%}\033[K",
                end="",
                file=sys.stderr,
                flush=True,
            )
            next_drawing = time.monotonic() + 0.1

    try:
        yield draw
    finally:
        print("\r\033[K", end="", file=sys.stderr, flush=True)


def print_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(indent + "  ".join(map(str.ljust, row, widths)).rstrip())


def print_random_inputs(inputs: Sequence[str]) -> None:
    print("Random inputs:", *map(printable, list_inputs(inputs)), sep="\n")


def print_differences(differences: dict[str, Difference], failing: Sequence[str] = ()) -> None:
    has_spectra = any(each.spectral is not None for each in differences.values())
    rows = [["output", "absolute", "relative", "cosine", *["spectral"] * has_spectra, ""]]
    for name, each in differences.items():
        figures = [f"{each.absolute:.3g}", f"{each.relative:.3g}", f"{each.cosine:.6f}"]
        figures += ["-" if each.spectral is None else f"{each.spectral:.3g}"] * has_spectra
        remark = each.mismatch or ("differs" if name in failing else "")
        rows.append([name, *(["-"] * len(figures) if each.mismatch else figures), remark])
    print_table(rows)


def describe_range(found: Range) -> str:
    parts = [] if math.isnan(found.low) else [f"{found.low:.4g} to {found.high:.4g}"]
    parts += [f"{found.infinities} infinite"] * (found.infinities > 0)
    parts += [f"{found.nans} NaN"] * (found.nans > 0)
    return ", ".join(parts)

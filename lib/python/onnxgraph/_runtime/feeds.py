"""The inputs on which models run: given, read from files, or made up."""

from __future__ import annotations

import os
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._errors import ArgumentError, FileError, FormatError, MissingFileError
from .._model import Model, Path
from .._type import Type, TypeKind
from .results import Inputs

# The size of a free dimension. 1 would hide mistakes, since it broadcasts.
_FREE_SIZE = 2
_MOST_LINES = 6


def list_inputs(inputs: Sequence[str]) -> list[str]:
    """A decoder's cache is dozens of inputs, of which the first tell enough."""
    if len(inputs) > _MOST_LINES:
        inputs = [*inputs[: _MOST_LINES - 1], f"and {len(inputs) - _MOST_LINES + 1} more"]
    return [f"  {each}" for each in inputs]


class Sample(NamedTuple):
    """A value for each input. `random` names those that were made up, with symbols of `sizes`."""

    values: dict[str, Any]
    source: str
    random: tuple[str, ...]
    sizes: dict[str, int]

    def count_bytes(self) -> int:
        return sum(getattr(value, "nbytes", 0) for value in self.values.values())

    def describe_random(self) -> list[str]:
        values = ((name, self.values[name]) for name in self.random)
        return [f"{name}: {value.dtype.name}{list(value.shape)}" for name, value in values]

    def explain_refusal(self, title: str, cause: str) -> str:
        if not self.random:
            return f"ONNX Runtime cannot run {title} on {self.source}: {cause}"
        lines = [f"ONNX Runtime cannot run {title} on these random inputs:"]
        lines += list_inputs(self.describe_random())
        lines.append(f"It says: {cause}")
        if self.sizes:
            sizes = ",".join(f"{symbol}={size}" for symbol, size in self.sizes.items())
            lines.append(f"The sizes were {sizes}. Give others with --dim (in Python, `dims`).")
        lines.append("Give real values with --inputs FILE.npz (in Python, `inputs`).")
        return "\n".join(lines)


def make_samples(
    models: Sequence[Model], inputs: Inputs | None, dims: Mapping[str, int], seed: int
) -> list[Sample]:
    """Return a sample for each feed, or a single one, with random values for what is missing."""
    declared = [each for model in models for each in model.graph.inputs]
    symbols = {size for each in declared for size in each.shape or () if isinstance(size, str)}
    _refuse_unknown("dimension", dims, symbols, "")
    if negative := [symbol for symbol, size in dims.items() if size < 0]:
        raise ArgumentError(f"the size of {negative[0]!r} is negative")
    feeds = [inputs or {}] if isinstance(inputs, Mapping | str | os.PathLike | None) else [*inputs]
    if not feeds:
        raise ArgumentError("the list of inputs is empty")

    generator = np.random.default_rng(seed)
    samples = []
    for index, feed in enumerate(feeds):
        if isinstance(feed, Mapping):
            source, given = f"sample {index}" if len(feeds) > 1 else "the inputs", feed
        else:
            source, given = repr(os.fspath(feed)), _read(feed, models[0])
        _refuse_unknown("input", given, {each.name for each in declared}, f" of {source}")
        values = dict(given)
        # The first model's type is set last, so that it wins.
        for each in reversed(declared):
            if each.name in given and each.kind == TypeKind.TENSOR:
                values[each.name] = _as_declared(given[each.name], each, source)
        samples.append(_complete(models, values, source, dict(dims), generator))
    return samples


def _refuse_unknown(noun: str, names: Iterable[str], known: set[str], place: str) -> None:
    if unknown := sorted(set(names) - known):
        where = f" (a key{place})" if place else ""
        raise ArgumentError(f"no {noun} is named {unknown[0]!r}{where}; there are {sorted(known)}")


def _required(model: Model) -> list[Type]:
    return [each for each in model.graph.inputs if each.name not in model.graph.initializers]


def _read(path: Path, model: Model) -> dict[str, Any]:
    """Read what numpy.savez wrote, or numpy.save for a model with one input."""
    name = repr(os.fspath(path))
    try:
        with open(path, "rb") as file:
            content = np.load(file, allow_pickle=False)
            if not isinstance(content, np.ndarray):
                return {key: content[key] for key in content.files}
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileError
        raise kind(f"cannot read {name}: {error.strerror or error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise FormatError(
            f"{name} does not hold plain arrays: write it with numpy.savez(FILE, NAME=array, ...)"
        ) from None
    names = [each.name for each in _required(model)]
    if len(names) != 1:
        raise ArgumentError(f"{name} holds one array, but the inputs are {names}: use numpy.savez")
    return {names[0]: content}


def _as_declared(value: Any, declared: Type, source: str) -> Any:
    """Numbers take the input's type, unless that would change whole numbers."""
    array, dtype = np.asarray(value), declared.dtype
    if dtype is None or array.dtype == dtype:
        return array
    # numpy saves ml_dtypes' types as bare bytes.
    if array.dtype == np.dtype(f"V{dtype.itemsize}") and dtype.isbuiltin != 1:
        return array.view(dtype)
    if (array.dtype.kind in "OSU") == (dtype.kind == "O"):
        with np.errstate(all="ignore"):
            result = (array.astype(str) if dtype.kind == "O" else array).astype(dtype)
        if dtype.kind not in "biu" or np.array_equal(result, array):
            return result
    raise ArgumentError(
        f"input {declared.name!r} is {dtype.name}, which cannot hold the {array.dtype.name} values"
        f" of {source}"
    )


def _complete(
    models: Sequence[Model],
    values: dict[str, Any],
    source: str,
    sizes: dict[str, int],
    generator: np.random.Generator,
) -> Sample:
    # A size that either model fixes, or that a given input has, settles the symbol at that axis.
    shapes = {name: list(value.shape) for name, value in values.items() if hasattr(value, "shape")}
    for each in (each for model in models for each in model.graph.inputs):
        if each.shape is not None:
            shape = shapes.setdefault(each.name, list(each.shape))
            for axis, (mine, other) in enumerate(zip(each.shape, shape, strict=False)):
                size, symbol = (mine, other) if isinstance(mine, int) else (other, mine)
                shape[axis] = size
                if isinstance(size, int) and isinstance(symbol, str):
                    sizes.setdefault(symbol, size)

    random = []
    used: dict[str, int] = {}
    for each in (each for model in models for each in _required(model)):
        if each.name in values:
            continue
        if each.kind != TypeKind.TENSOR or each.dtype is None or each.name not in shapes:
            raise ArgumentError(f"cannot make up a value for {each}: give it in the inputs")
        free = shapes[each.name]
        used |= {size: sizes.get(size, _FREE_SIZE) for size in free if isinstance(size, str)}
        shape = [size if isinstance(size, int) else used.get(size, _FREE_SIZE) for size in free]
        values[each.name] = _random_array(each.dtype, shape, generator)
        random.append(each.name)
    return Sample(values, source, tuple(random), used)


def _random_array(dtype: np.dtype[Any], shape: list[int], generator: np.random.Generator) -> Any:
    if dtype.kind == "O":
        return np.asarray(generator.integers(0, 10, shape)).astype(str).astype(object)
    if dtype.kind in "biu":
        return np.asarray(generator.integers(0, 2, shape)).astype(dtype)
    return np.asarray(generator.standard_normal(shape)).astype(dtype)

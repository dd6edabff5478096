"""Models: reading, writing, checking, and their own fields."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Any, BinaryIO, Literal, TypeAlias

from . import _convert, _function, _graph, _passes, _profile, _rules, _shapes, _sizes, _split, _view
from ._check import Fault, find_faults
from ._errors import ArgumentError, FileError, MissingFileError
from ._handle import Handle, MetadataField, Text, Transaction, own_model
from ._lock import busy, holding, interruptible
from ._native import (
    NULL,
    Pointer,
    Progress,
    check,
    checked,
    decode,
    encode,
    encode_path,
    ffi,
    lib,
    progress_options,
    save_options,
    take_list,
    thread_count,
)

if TYPE_CHECKING:
    import onnx

    from ._runtime.results import Calibration, Comparison

Path: TypeAlias = str | os.PathLike[str]

_STORAGE = {
    "keep": lib.OG_STORAGE_KEEP,
    "inline": lib.OG_STORAGE_INLINE,
    "external": lib.OG_STORAGE_EXTERNAL,
}


class Model(Handle):
    """A whole ONNX model. It is freed, and its files closed, when nothing refers to any part."""

    __slots__ = ()

    domain = Text(lib.og_model_domain, lib.og_model_set_domain, "The model's namespace.")
    doc = Text(lib.og_model_doc, lib.og_model_set_doc, "The doc string.")
    metadata = MetadataField(
        lib.og_model_metadata_key, lib.og_model_get_metadata, lib.og_model_set_metadata
    )

    def __init__(self, opset: int) -> None:
        """Make a model with an empty graph, importing the default domain at `opset`."""
        root = own_model(lib.og_model_new(opset))
        super().__init__(root, root)

    @staticmethod
    def _wrap(root: Pointer) -> Model:
        model = Model.__new__(Model)
        Handle.__init__(model, root, root)
        return model

    @staticmethod
    def _own(pointer: Pointer) -> Model:
        """Take over the model that a C call returned, or raise if it returned NULL."""
        return Model._wrap(own_model(pointer))

    @property
    def graph(self) -> _graph.Graph:
        """The main graph."""
        return _graph.Graph(lib.og_model_graph(self._c), self._root)

    @property
    def graphs(self) -> list[_graph.Graph]:
        """The main graph, the functions, and then all their subgraphs, outer ones first."""
        pointers = take_list(lib.og_model_get_graphs, self._c)
        return [_function.wrap_graph(pointer, self._root) for pointer in pointers]

    @property
    def ir_version(self) -> int:
        """The version of the ONNX format that the model declares."""
        return int(lib.og_model_ir_version(self._c))

    @ir_version.setter
    def ir_version(self, version: int) -> None:
        check(lib.og_model_set_ir_version(self._c, version))

    @property
    def model_version(self) -> int:
        """The version that the model's author gave it."""
        return int(lib.og_model_version(self._c))

    @model_version.setter
    def model_version(self, version: int) -> None:
        check(lib.og_model_set_version(self._c, version))

    @property
    def producer_name(self) -> str:
        """The tool that made the model."""
        return decode(lib.og_model_producer_name(self._c))

    @producer_name.setter
    def producer_name(self, name: str) -> None:
        check(lib.og_model_set_producer(self._c, encode(name), encode(self.producer_version)))

    @property
    def producer_version(self) -> str:
        """The version of that tool."""
        return decode(lib.og_model_producer_version(self._c))

    @producer_version.setter
    def producer_version(self, version: str) -> None:
        check(lib.og_model_set_producer(self._c, encode(self.producer_name), encode(version)))

    @property
    def opsets(self) -> _function.Opsets:
        """The imports, as a live mapping from domain to version."""
        return _function.Opsets(
            self, lib.og_model_opset_domain, lib.og_model_opset, lib.og_model_set_opset
        )

    def prune_opsets(self) -> None:
        """Drop the imports that no node or function uses. The default domain stays."""
        check(lib.og_model_prune_opsets(self._c))

    @property
    def functions(self) -> tuple[_function.Function, ...]:
        """The model-local functions."""
        return tuple(
            _function.Function(lib.og_model_function(self._c, index), self._root)
            for index in range(lib.og_model_function_count(self._c))
        )

    def get_function(self, domain: str, name: str, overload: str = "") -> _function.Function | None:
        """Return that function, or None."""
        pointer = lib.og_model_get_function(self._c, encode(domain), encode(name), encode(overload))
        return _function.Function._optional(pointer, self._root)

    def add_function(self, domain: str, name: str, overload: str = "") -> _function.Function:
        """Add an empty function, and import its domain."""
        pointer = lib.og_model_add_function(self._c, encode(domain), encode(name), encode(overload))
        return _function.Function(checked(pointer), self._root)

    def copy_function(self, function: _function.Function) -> _function.Function:
        """Add a copy of another model's function, and import its domain."""
        with holding(function._root):
            pointer = lib.og_model_copy_function(self._c, function._c)
        return _function.Function(checked(pointer), self._root)

    def remove_function(self, function: _function.Function) -> None:
        """Take a function out. Its callers stay."""
        check(lib.og_model_remove_function(self._c, function._c))

    def prune_functions(self) -> None:
        """Remove the functions that nothing calls."""
        check(lib.og_model_prune_functions(self._c))

    def add_prefix(self, prefix: str) -> None:
        """Put `prefix` before the name of every value and node, outside functions."""
        check(lib.og_model_add_prefix(self._c, encode(prefix)))

    def simplify(
        self,
        *,
        skip: Iterable[str] = (),
        dry_run: bool = False,
        max_growth: int = 1024,
        progress: Progress | None = None,
        explain: bool = False,
        no_shared_symbols: bool = False,
        **options: object,
    ) -> _passes.Report:
        """Run the simplifying passes until none finds anything, and return what they did.

        Args:
            skip: The names of passes not to run.
            dry_run: Only report, and leave the model as it was.
            max_growth: The most bytes by which a folded constant may exceed what it replaces.
            progress: Hears the nodes visited so far, and 0. What it raises undoes the whole run.
                It cannot use the model.
            explain: The report's notes also say why near matches were left alone.
            no_shared_symbols: Inputs that share a symbol may differ in size. Without it, a run
                that relies on their agreeing has an "assumption" in its notes.
            options: The passes' own, as `Pass.options` lists them.
        """
        report = _passes.Report()
        with _passes.pass_options(
            report, skip, dry_run, max_growth, progress, explain, options, no_shared_symbols
        ) as native:
            self._call(lib.og_model_simplify, native, NULL)
        return report

    def fuse(
        self,
        *,
        opset: int | None = None,
        skip: Iterable[str] = (),
        dry_run: bool = False,
        max_growth: int = 1024,
        progress: Progress | None = None,
        explain: bool = False,
        no_shared_symbols: bool = False,
        **options: object,
    ) -> _passes.Report:
        """Simplify, and form standard operators such as LayerNormalization from their formulas.

        `opset` raises the model first, or raises `UnsupportedError`. Each operator that only a
        later opset has gives a "needs-opset" note. The others are as for `simplify`.
        """
        report = _passes.Report()
        options["opset"] = opset
        with _passes.pass_options(
            report, skip, dry_run, max_growth, progress, explain, options, no_shared_symbols
        ) as native:
            self._call(lib.og_model_fuse, native, NULL)
        return report

    def quantize(
        self,
        bits: int,
        *,
        block: int | None = None,
        format: Literal["qdq", "nbits"] = "qdq",
        symmetric: bool = False,
        ops: Iterable[str] | None = None,
        keep_nodes: Iterable[str] = (),
        keep_ops: Iterable[str] = (),
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> _passes.Report:
        """Store weights as integers of 8 or 4 bits, computed as they are read or saved.

        `block` weights share a scale, or with 0 a whole channel. `ops` chooses among MatMul, Gemm,
        Conv and Gather. The report's notes list the weights that are left alone, with the cause.
        """
        if ops is not None and not isinstance(ops, str) and not (ops := list(ops)):
            raise ArgumentError("ops is empty; None stands for all four operators")
        options = {"bits": bits, "block": block, "format": format, "symmetric": symmetric}
        lists = {"ops": ops, "keep_nodes": keep_nodes, "keep_ops": keep_ops}
        report = _passes.Report()
        kept: list[Pointer] = []
        with _passes.pass_options(
            report, dry_run=dry_run, progress=progress, settings={**options, **lists}
        ) as native:
            self._call(
                lib.og_model_run_passes, *_passes.name_list(["quantize"], kept), native, NULL
            )
        return report

    def run_passes(
        self,
        names: Iterable[str],
        *,
        dry_run: bool = False,
        max_growth: int = 1024,
        keep_op_types: Iterable[str] = (),
        threads: int | None = None,
        progress: Progress | None = None,
        explain: bool = False,
        no_shared_symbols: bool = False,
        **options: object,
    ) -> _passes.Report:
        """Run passes in the order given, all or none of them, and return what they did.

        Args:
            names: As `onnxgraph.passes` lists them.
            keep_op_types: Another name for the option `keep_ops`.
            threads: The most that read through a weight; by default one for each core.
            options: The passes' own, as `Pass.options` lists them: `keep_nodes`, `opset`,
                `max_kernel` and so on. One whose pass does not run gives a warning.

        The others are as for `simplify`.
        """
        report = _passes.Report()
        kept: list[Pointer] = []
        with _passes.pass_options(
            report, (), dry_run, max_growth, progress, explain, options, no_shared_symbols
        ) as native:
            native.threads = thread_count(threads)
            native.keep_op_types, native.keep_op_type_count = _passes.name_list(keep_op_types, kept)
            self._call(lib.og_model_run_passes, *_passes.name_list(names, kept), native, NULL)
        return report

    def rewrite(
        self,
        rules: _rules.RuleSource,
        *,
        dry_run: bool = False,
        progress: Progress | None = None,
        explain: bool = False,
    ) -> _passes.Report:
        """Apply rules such as "Pow(x:_, 2) => Mul(@x, @x)" until none fits; report each.

        `rules` is a text, a `pathlib.Path` to a file, a list of those, or `Rules`. The others are
        as for `simplify`. A rule that fits nowhere gives a warning. A result that the opset cannot
        hold raises `UnsupportedError`, and one that does not fit its readers `GraphError`; the
        model is then as it was.
        """
        compiled = _rules.as_rules(rules)
        report = _passes.Report()
        with _passes.pass_options(
            report, dry_run=dry_run, progress=progress, explain=explain
        ) as native:
            self._call(lib.og_model_rewrite, compiled._c, native, NULL)
        return report

    def convert(
        self,
        opset: int | None = None,
        *,
        ir_version: int | None = None,
        without: Iterable[str] = (),
        ops: Iterable[str] | None = None,
        standard_only: bool = False,
        dry_run: bool = False,
        progress: Progress | None = None,
    ) -> _convert.ConversionReport:
        """Fit the model to an opset and a list of operators, or raise `ConversionError`.

        Args:
            opset: A later one, or an earlier one from 9 on.
            ir_version: By default it follows the opset, as far as the content allows.
            without: Operators to spell out in others, such as "Gelu" or "com.microsoft::Gelu".
            ops: All operators but these are spelled out.
            standard_only: Spell out ONNX Runtime's operators, and inline local functions.
            dry_run: Change nothing. The report's `misfits` also has those that would be refused.
            progress: As for `simplify`.
        """
        report = _convert.ConversionReport()
        with (
            _convert.convert_options(
                report, opset, ir_version, without, ops, standard_only, dry_run
            ) as target,
            _passes.pass_options(report, dry_run=dry_run, progress=progress) as native,
        ):
            self._call(lib.og_model_convert, target, native, NULL)
        return report

    def infer_shapes(
        self, *, refresh: bool = False, lenient: bool = False, keep_outputs: bool = False
    ) -> None:
        """Record the type and shape of every value. `GraphError` for a contradiction.

        Args:
            refresh: Believe only the inputs, and replace the other declarations.
            lenient: A contradiction only leaves a node's outputs unknown.
            keep_outputs: Leave the declarations of the main graph's outputs as they are.
        """
        flags = lib.OG_INFER_REFRESH if refresh else 0
        flags |= lib.OG_INFER_LENIENT if lenient else 0
        flags |= lib.OG_INFER_KEEP_OUTPUTS if keep_outputs else 0
        with interruptible(self._root):
            check(lib.og_model_infer_shapes(self._c, flags))

    def set_sizes(
        self,
        *,
        batch: int | str | None = None,
        shapes: Mapping[str, Iterable[int | str | None]] | None = None,
        dims: Mapping[str, int | str | None] | None = None,
        lenient: bool = False,
    ) -> _passes.Report:
        """Change the sizes of the inputs, in the order of these arguments, and infer all others.

        A size is a number, a symbol, or "?" for unknown. The result has each node that was mended.
        `GraphError` names a node that cannot run at the new sizes.

        Args:
            batch: The first dimension of the first input, and of the inputs that are like it.
            shapes: Whole shapes, by the name of the input.
            dims: Sizes for symbols that the inputs have.
            lenient: Set the sizes even if the model cannot follow them.
        """
        report, kept = _passes.Report(), list[Pointer]()
        changes = _sizes.changes(batch, shapes or {}, dims or {}, kept)
        flags = lib.OG_SIZES_LENIENT if lenient else 0
        with _passes.pass_options(report) as options:
            self._call(lib.og_model_set_sizes, *changes, flags, options)
        return report

    def set_batch(self, size: int | str, *, lenient: bool = False) -> _passes.Report:
        """Like `set_sizes`, for the batch alone."""
        report, kept = _passes.Report(), list[Pointer]()
        flags = lib.OG_SIZES_LENIENT if lenient else 0
        with _passes.pass_options(report) as options:
            self._call(lib.og_model_set_batch, *_sizes.size(size, kept), flags, options)
        return report

    def mend_declarations(self, *, keep_outputs: bool = False) -> None:
        """Correct or remove the declarations that edits have made stale. No value_info is added.

        Unless `keep_outputs`, the model's outputs are corrected too and gain the known numbers.
        """
        outputs = 0 if keep_outputs else lib.OG_MEND_OUTPUTS | lib.OG_MEND_NEW_OUTPUTS
        _shapes.mend(self._root, lib.OG_MEND_INNER | outputs)

    def set_shape_rule(
        self, op_type: str, rule: _shapes.ShapeRule | None, *, domain: str = ""
    ) -> None:
        """Give an operator a shape rule in this model alone, or with None take it away.

        `rule(node, inputs, outputs)` gets a `Type` for each port, None for an omitted input, and
        fills in the outputs. It raises `GraphError` for a contradiction; any other exception stops
        the inference. It must not edit the model, and keeps it alive if it refers to it.
        """
        _shapes.set_rule(self._root, domain, op_type, rule)

    def transaction(self) -> AbstractContextManager[None]:
        """Return a `with` block that an exception undoes. Blocks nest.

        An edit that the library refused undoes the block even if its error was caught, and is
        raised again at the end. To try an edit, give it a block of its own.
        """
        return Transaction(self._root)

    def check(
        self, *, strict: bool = False, on_warning: Callable[[Fault], object] | None = None
    ) -> list[Fault]:
        """Return the faults in wiring, names, imports and tensor sizes. No large weight is read.

        With `strict`, each node must also fit its operator: opset, ports, attributes, types and
        shapes. `on_warning` then hears what cannot be judged, such as a vendor's operator.
        """
        return find_faults(self, strict, on_warning)

    def profile(self) -> _profile.Profile:
        """Count the costs at the input sizes that the model declares. No weight is read."""
        return _profile.profile(self._root)

    def view(
        self,
        path: Path | None = None,
        *,
        diff: Model | Path | None = None,
        find: str | None = None,
        report: Comparison | Calibration | Path | None = None,
        name: str | None = None,
    ) -> _view.Page:
        """Return the model as a web page that holds no weights. A notebook shows it inline.

        Args:
            path: A file to write the page to.
            diff: An earlier model, to show what was added, removed and changed since.
            find: A pattern, whose matches are shown.
            report: What `compare` or `calibrate` returned, or a file with their JSON.
            name: The model's file, for the title and the `extract` command.
        """
        is_file = diff is not None and not isinstance(diff, Model)
        before = diff if diff is None or isinstance(diff, Model) else load(diff)
        page = _view.view(
            self._root,
            None if before is None else before._root,
            report,
            name=name,
            before_name=str(diff) if is_file else None,
            pattern=find,
        )
        if path is not None:
            page.save(path)
        return page

    def split(
        self,
        parts: int | None = None,
        *,
        at: Iterable[str] = (),
        by: Literal["weights", "macs"] = "weights",
    ) -> _split.Split:
        """Return parts that give the model's outputs when they run in turn. No weight is read.

        Args:
            parts: So many balanced parts, cut where few bytes cross.
            at: Instead, the values at which parts end. One that is computed from another ends a
                later part. Whatever else a later part needs crosses too.
            by: What the parts should have equally much of.
        """
        return _split.split(self._root, parts or 0, at, by)

    def freeze_defaults(self) -> int:
        """Take the initializers off the inputs, which makes them constants. Return how many."""
        count = ffi.new("size_t *")
        check(lib.og_model_freeze_defaults(self._c, count))
        return int(count[0])

    def save(
        self,
        file: Path | int | BinaryIO,
        *,
        storage: Literal["keep", "inline", "external"] = "keep",
        data_name: Path | None = None,
        data_threshold: int = 1024,
        file_per_tensor: bool = False,
        unchecked: bool = False,
        unsorted: bool = False,
        reencode: bool = False,
        progress: Progress | None = None,
        threads: int | None = None,
    ) -> None:
        """Write to a path, whole or not at all, or to a descriptor or binary file.

        An output that was added without a type or rank gets them first, or there is a warning.

        Args:
            file: A path may be the model's own source. The others take external data inline.
            storage: Where the weights go. Past 2 GiB, "keep" moves the large ones out.
            data_name: The one data file, beside the model, which is replaced if it exists. By
                default no data file is ever replaced.
            data_threshold: The size in bytes from which a tensor counts as large.
            file_per_tensor: With "external" and no `data_name`, a file for each large tensor.
            unchecked: Save even a cycle, a dangling input or a value defined twice, and type no
                output.
            unsorted: Write the nodes in list order, whatever their wiring.
            reencode: Encode every field afresh instead of copying what was not edited.
            progress: Hears the bytes done and their total. What it raises cancels the save. It
                cannot use the model.
            threads: The most to use; by default one for each core. The bytes are the same.
        """
        if storage not in _STORAGE:
            raise ArgumentError(f"storage is {storage!r}, not one of {list(_STORAGE)}")
        if not unchecked:
            _shapes.mend(self._root, lib.OG_MEND_NEW_OUTPUTS)
        name = NULL if data_name is None else ffi.new("char[]", encode_path(data_name))
        with save_options(progress, threads) as options:
            options.storage = _STORAGE[storage]
            options.data_name = name
            # To C, 0 would mean the default.
            options.data_threshold = data_threshold or 1
            options.flags = _save_flags(unchecked, unsorted, reencode)
            options.flags |= lib.OG_SAVE_FILE_PER_TENSOR if file_per_tensor else 0
            if isinstance(file, int):
                self._call(lib.og_model_save_fd, file, options)
            elif isinstance(file, str | bytes | os.PathLike):
                self._call(lib.og_model_save, encode_path(file), options)
            else:
                file.write(self._serialize(options))

    def to_bytes(self, *, unchecked: bool = False, unsorted: bool = False) -> bytes:
        """Return what `save` would write, with external data taken inline."""
        if not unchecked:
            _shapes.mend(self._root, lib.OG_MEND_NEW_OUTPUTS)
        with save_options(None, None) as options:
            options.flags = _save_flags(unchecked, unsorted, False)
            data = self._serialize(options)
        return data

    def to_onnx(self, *, unchecked: bool = False, unsorted: bool = False) -> onnx.ModelProto:
        """Like `to_bytes`, as a message of the `onnx` package."""
        import onnx

        return onnx.load_model_from_string(self.to_bytes(unchecked=unchecked, unsorted=unsorted))

    def _call(self, function: Callable[..., int], *arguments: object) -> None:
        """Make a call that reports progress in the middle of its work on the model."""
        with busy(self._root):
            check(function(self._c, *arguments))

    def _serialize(self, options: Pointer) -> bytes:
        size = ffi.new("size_t *")
        with busy(self._root):
            buffer = checked(lib.og_model_save_memory(self._c, size, options))
        try:
            return bytes(ffi.buffer(buffer, size[0]))
        finally:
            lib.og_free(buffer)

    def load_data(self) -> None:
        """Read all weights into memory and close the model's files, which may then change."""
        with interruptible(self._root):
            check(lib.og_model_load_data(self._c))

    def copy(self) -> Model:
        """Return an independent copy. No weight is read."""
        return Model._own(lib.og_model_copy(self._c))

    def __copy__(self) -> Model:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Model:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return from_bytes, (self.to_bytes(unchecked=True, unsorted=True),)

    def __repr__(self) -> str:
        return f"<Model: IR {self.ir_version}, opsets {self.opsets}, {self.graph}>"


def _save_flags(unchecked: bool, unsorted: bool, reencode: bool) -> int:
    return (
        (lib.OG_SAVE_UNCHECKED if unchecked else 0)
        | (lib.OG_SAVE_UNSORTED if unsorted else 0)
        | (lib.OG_SAVE_REENCODE if reencode else 0)
    )


@contextmanager
def _parse_options(data_folder: Path | None, progress: Progress | None) -> Iterator[Pointer]:
    folder = NULL if data_folder is None else ffi.new("char[]", encode_path(data_folder))
    with progress_options("og_parse_options", progress) as options:
        options.data_folder = folder
        yield options


def _parse_memory(data: bytes | bytearray | memoryview, options: Pointer) -> Model:
    buffer = ffi.from_buffer(data)
    return Model._own(lib.og_model_parse_memory(buffer, len(buffer), options))


def _parse_file(path: Path, options: Pointer) -> Model:
    try:
        return Model._own(lib.og_model_parse(encode_path(path), options))
    except FileError as error:
        if os.path.exists(path):
            raise
        raise MissingFileError(*error.args) from None


def load(
    file: Path | int | BinaryIO,
    *,
    data_folder: Path | None = None,
    progress: Progress | None = None,
    max_size: int | None = None,
    max_items: int | None = None,
    max_depth: int | None = None,
) -> Model:
    """Open a model. From a path the weights stay on disk; a descriptor or file is read whole.

    Args:
        file: A path, a file descriptor or a binary file.
        data_folder: Where external data lies. By default, beside a path.
        progress: Hears the bytes done and their total. What it raises cancels the call.
        max_size: The most bytes to accept, external data aside.
        max_items: The most nodes, ports, attributes and other items to accept.
        max_depth: The deepest nesting of subgraphs and types to accept.
    """
    if isinstance(file, bytes):
        raise TypeError("load() takes a path or a file; from_bytes() takes a model's bytes")
    if hasattr(file, "SerializeToString"):
        raise TypeError("load() takes a path or a file; from_onnx() takes an onnx.ModelProto")
    with _parse_options(data_folder, progress) as options:
        options.max_size = max_size or 0
        options.max_items = max_items or 0
        options.max_depth = max_depth or 0
        if isinstance(file, int):
            model = Model._own(lib.og_model_parse_fd(file, options))
        elif hasattr(file, "read"):
            model = _parse_memory(file.read(), options)
        else:
            model = _parse_file(file, options)
    return model


def from_bytes(data: bytes | bytearray | memoryview, *, data_folder: Path | None = None) -> Model:
    """Parse a serialized model. `data_folder` says where its external data lies."""
    with _parse_options(data_folder, None) as options:
        model = _parse_memory(data, options)
    return model


def from_onnx(proto: onnx.ModelProto, *, data_folder: Path | None = None) -> Model:
    """Like `from_bytes`, for a message of the `onnx` package."""
    if type(proto).__name__ != "ModelProto":
        raise TypeError(f"expected an onnx.ModelProto, not {type(proto).__name__}")
    return from_bytes(proto.SerializeToString(), data_folder=data_folder)

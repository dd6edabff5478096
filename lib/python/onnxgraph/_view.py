"""A model as a web page."""

from __future__ import annotations

import os
from contextlib import ExitStack
from typing import TYPE_CHECKING

from ._errors import ArgumentError
from ._lock import holding, interruptible
from ._native import NULL, Pointer, checked, decode, encode, ffi, lib

if TYPE_CHECKING:
    from ._model import Path
    from ._runtime.results import Calibration, Comparison


class Page:
    """What `Model.view` gives. A notebook shows it inline.

    Attributes:
        html: The whole page.
        height: Of its frame in a notebook, in pixels.
    """

    __slots__ = ("height", "html")

    def __init__(self, html: str) -> None:
        self.html = html
        self.height = 640

    def save(self, path: Path) -> None:
        """Write it to a file, whose name must not be that of a model."""
        # `model.view("other.onnx")` is an easy slip for `diff="other.onnx"`.
        if os.fsdecode(path).lower().endswith((".onnx", ".onnx.data", ".onnx_data")):
            raise ArgumentError(
                f"'{os.fsdecode(path)}' is a name for a model, not for a page; "
                "diff= compares two models, and name= says what this one is called"
            )
        with open(path, "wb") as file:
            file.write(self.html.encode())

    def open(self) -> str:
        """Write it to a temporary file, show that in the browser, and return its path."""
        import pathlib
        import tempfile
        import webbrowser

        path = pathlib.Path(tempfile.mkdtemp(prefix="onnxgraph-")).resolve() / "view.html"
        self.save(path)
        webbrowser.open(path.as_uri())
        return str(path)

    def _repr_html_(self) -> str:
        source = self.html.replace("&", "&amp;").replace('"', "&quot;")
        style = f"width: 100%; height: {int(self.height)}px; border: 1px solid #8884"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{source}"></iframe>'

    def __repr__(self) -> str:
        return f"<Page of {len(self.html) // 1024} KiB: open() shows it, and save() writes it>"


def _report_text(report: Comparison | Calibration | Path) -> str:
    import json

    if not isinstance(report, str | os.PathLike):
        from ._runtime.reports import report_json

        return report_json(report)
    with open(report, "rb") as file:
        try:
            content = json.load(file)
        except ValueError as error:
            raise ArgumentError(f"{os.fspath(report)} is not JSON: {error}") from None
    if not isinstance(content, dict) or content.get("command") not in ("compare", "calibrate"):
        raise ArgumentError(f"{os.fspath(report)} is not what compare or calibrate prints")
    return json.dumps(content)


def view(
    root: Pointer,
    before: Pointer | None,
    report: Comparison | Calibration | Path | None,
    **texts: str | None,
) -> Page:
    """Make the page of a model whose lock the caller holds. `texts` are og_view_options."""
    texts["report"] = None if report is None else _report_text(report)
    kept = {key: ffi.new("char[]", encode(text)) for key, text in texts.items() if text is not None}
    size = ffi.sizeof("og_view_options")
    options = ffi.new("og_view_options *", {"size": size, "before": before or NULL, **kept})
    with ExitStack() as stack:
        if before is not None and before is not root:
            stack.enter_context(holding(before))
            stack.enter_context(interruptible(before))
        stack.enter_context(interruptible(root))
        page = ffi.gc(checked(lib.og_model_view(root, options)), lib.og_free)
    return Page(decode(page))

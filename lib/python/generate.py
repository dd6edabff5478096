"""Turn the public headers into `_onnxgraph`, the cffi module that `onnxgraph` imports.

generate.py module FILE    write that module; the wheel's build does this
generate.py sources FOLDER list the files of the packages in it, for the wheel
generate.py stage BUILD    make BUILD/python, a PYTHONPATH entry that runs from the checkout,
                           and put the package's commands beside the build's onnxgraph
"""

import argparse
import contextlib
import re
import shlex
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
INCLUDE = SOURCES.parent.parent / "include"


def read_declarations(header: str, seen: set[str]) -> str:
    """Return what a header and those that it includes declare, in the C that cffi reads."""
    if header in seen:
        return ""
    seen.add(header)
    text = re.sub(r"/\*.*?\*/", "", (INCLUDE / header).read_text("utf-8"), flags=re.DOTALL)
    included = re.findall(r"#include <(onnxgraph/.+)>", text)
    text = re.sub(r"#ifdef __cplusplus.*?#endif", "", text, flags=re.DOTALL)
    text = re.sub(r"^#.*|\bOG_API\b", "", text, flags=re.MULTILINE)
    return "".join(read_declarations(name, seen) for name in included) + text


def write_module(path: Path) -> None:
    """Write the parsed declarations, so that importing them needs no C parser."""
    import cffi

    ffi = cffi.FFI()
    ffi.cdef(read_declarations("onnxgraph/onnxgraph.h", set()))
    ffi.set_source("_onnxgraph", None)
    with contextlib.redirect_stdout(None):
        ffi.emit_python_code(str(path))
    # cffi does not rewrite an unchanged file, which would then look stale for ever.
    path.touch()


def write_commands(packages: Path, folder: Path) -> None:
    """Write the scripts that pip would install, for the command to hand over to."""
    project = (SOURCES.parent.parent / "pyproject.toml").read_text("utf-8")
    for name, module in re.findall(r'^(onnxgraph-\S+) = "(.+):main"$', project, re.MULTILINE):
        code = (
            f"import sys; sys.path[0] = {str(packages)!r}; import {module} as m; sys.exit(m.main())"
        )
        text = f'#!/bin/sh\nexec {shlex.join([sys.executable, "-c", code])} "$@"\n'
        script = folder / name
        if not script.exists() or script.read_text() != text:
            script.write_text(text)
            script.chmod(0o755)


def stage(build: Path) -> Path:
    """Link the packages and a build's library into one folder, and return it."""
    folder = build.resolve() / "python"
    module = folder / "_onnxgraph" / "__init__.py"
    module.parent.mkdir(parents=True, exist_ok=True)
    links = {folder / package.parent.name: package.parent for package in SOURCES.glob("*/py.typed")}
    library = "libonnxgraph.1.dylib" if sys.platform == "darwin" else "libonnxgraph.so.1"
    links[module.with_name("include")] = INCLUDE
    links[module.with_name(library)] = folder.parent / "lib" / library
    for link, target in links.items():
        if not link.is_symlink():
            link.symlink_to(target)
    newest = max(header.stat().st_mtime for header in INCLUDE.glob("onnxgraph/*.h"))
    if not module.exists() or module.stat().st_mtime < newest:
        write_module(module)
    write_commands(folder, folder.parent / "lib" / "cli")
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("action", choices=["module", "sources", "stage"])
    parser.add_argument("path", type=Path)
    arguments = parser.parse_args()
    if arguments.action == "module":
        write_module(arguments.path)
    elif arguments.action == "sources":
        for pattern in ("*/**/*.py", "*/py.typed"):
            for source in sorted(arguments.path.glob(pattern)):
                print(source.relative_to(arguments.path).as_posix())
    else:
        print(stage(arguments.path))

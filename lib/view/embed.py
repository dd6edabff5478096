#!/usr/bin/env python3
"""Put the page's files into one, as C arrays.

Usage: embed.py OUTPUT HTML STYLE NOTICES DAGRE SCRIPT...
"""

import re
import sys
from pathlib import Path


def join_modules(scripts: list[str]) -> str:
    """A page that is opened as a file cannot import, so the modules become one."""
    return "".join(re.sub(r"^import [^;]*;\n", "", each, flags=re.MULTILINE) for each in scripts)


def c_array(name: str, text: str) -> str:
    """Numbers, since compilers limit the length of a string."""
    data = text.encode() + b"\0"
    rows = (",".join(map(str, data[at : at + 32])) for at in range(0, len(data), 32))
    return f"const unsigned char {name}[] = {{\n" + ",\n".join(rows) + "\n};\n"


def main(output: str, *inputs: str) -> None:
    html, style, notices, dagre, *scripts = (Path(path).read_text("utf-8") for path in inputs)
    parts = {"style": style, "notices": notices, "dagre": dagre, "script": join_modules(scripts)}
    for name, text in parts.items():
        if re.search(r"</(script|style)|<!--", text, flags=re.IGNORECASE):
            sys.exit(f"embed.py: the page's {name} holds markup that would end it early")
    start, end = (
        re.sub(r"@(\w+)@", lambda found: parts[found[1]], half) for half in html.split("@data@")
    )
    arrays = c_array("ogi_page_start", start) + c_array("ogi_page_end", end)
    Path(output).write_text(f'#include "view/page.h"\n\n{arrays}', "utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])

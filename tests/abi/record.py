"""Record what this release promises. Usage: record.py COMMAND, the path of the built onnxgraph.

libonnxgraph.abi is libabigail's view of the functions and types. It cannot see the constants of
anonymous enums, and is told to let option structs grow, so values.txt has each constant's value
and each struct member's offset and size. options-X.Y.txt has the options of each subcommand, and
lib/onnxgraph.map gets the names of the release's new functions.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"
VERSION_SCRIPT = HERE.parents[1] / "lib" / "onnxgraph.map"
HEADER = INCLUDE / "onnxgraph" / "onnxgraph.h"


def declarations(header: Path = HEADER) -> str:
    """What a header and those that it includes say, without comments and directives."""
    command = ["cc", "-E", "-P", f"-I{INCLUDE}", str(header)]
    return subprocess.check_output(command, text=True)


def prototypes(header: Path = HEADER) -> dict[str, str]:
    """Each public function by its name."""
    found = re.findall(
        r'visibility\("default"\)\)\)([^;(]*\b(og_\w+)\([^;]*);', declarations(header)
    )
    return {name: prototype for prototype, name in found}


def link_outline(folder: Path, header: Path = HEADER, script: Path = VERSION_SCRIPT) -> Path:
    """Link a library of empty functions. It has the real one's ABI, and takes no time to build."""
    bodies = "".join(f"{each} {{}}\n" for each in prototypes(header).values())
    source, library = folder / "outline.c", folder / "libonnxgraph.so"
    source.write_text(f'#include "{header}"\n{bodies}')
    linking = ["-shared", "-fPIC", f"-Wl,-soname,libonnxgraph.so.1,--version-script={script}"]
    subprocess.run(["cc", "-g", "-w", f"-I{INCLUDE}", *linking, source, "-o", library], check=True)
    return library


def values(header: Path) -> str:
    text = declarations(header)
    expressions = re.findall(r"\b(OG_\w+) =", text)
    for struct, body in re.findall(r"typedef struct (og_\w+) \{(.*?)\}", text, flags=re.DOTALL):
        for member in re.findall(r"(\w+);", body):
            expressions += [f"offsetof({struct}, {member})", f"sizeof((({struct} *)0)->{member})"]
    prints = "".join(f'printf("{e} = %lld\\n", (long long){e});\n' for e in expressions)
    source = f'#include "{header}"\n#include <stdio.h>\nint main(void) {{{prints}}}'
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "values"
        command = ["cc", f"-I{INCLUDE}", "-xc", "-", "-o", str(program)]
        subprocess.run(command, input=source, text=True, check=True)
        return subprocess.check_output([program], text=True)


def record_abi(folder: Path, header: Path = HEADER, script: Path = VERSION_SCRIPT) -> None:
    options = (
        "--drop-undefined-syms --no-architecture --no-corpus-path --no-comp-dir-path "
        "--no-elf-needed --no-show-locs --short-locs --type-id-style hash"
    )
    with tempfile.TemporaryDirectory() as scratch:
        library = link_outline(Path(scratch), header, script)
        output = ["--out-file", folder / "libonnxgraph.abi"]
        subprocess.run(["abidw", *options.split(), *output, library], check=True)
    (folder / "values.txt").write_text(values(header))


def record_functions(release: str) -> None:
    """Write the release's node anew, with each function that no earlier node has."""
    earlier = VERSION_SCRIPT.read_text().split(f"\nONNXGRAPH_{release} ")[0]
    new = sorted(set(prototypes()) - set(re.findall(r"(og_\w+);", earlier)))
    if new:
        parent = re.findall(r"^(ONNXGRAPH_\S+) \{", earlier, flags=re.MULTILINE)[-1]
        names = "".join(f"        {name};\n" for name in new)
        node = f"ONNXGRAPH_{release} {{\n    global:\n{names}}} {parent};\n"
        VERSION_SCRIPT.write_text(f"{earlier}\n{node}")


def listed(command: str | Path, *words: str) -> list[str]:
    """The subcommands or options in a help text."""
    text = subprocess.check_output([command, *words, "--help"], text=True)
    pattern = r"^  --([\w-]+)" if words else r"^  ([a-z][\w-]*)"
    return re.findall(pattern, text, flags=re.MULTILINE)


def main(command: str) -> None:
    version = subprocess.check_output([command, "--version"], text=True).split()[1]
    release = version.rpartition(".")[0]
    record_functions(release)
    record_abi(HERE)
    lines = (" ".join([name, *listed(command, name)]) + "\n" for name in listed(command))
    (HERE / f"options-{release}.txt").write_text("".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The layers depend one way, and their private headers do not clash."""

import re

import pytest

from support import ROOT, run

LIB = ROOT / "lib"
# What each layer may use directly. It may also use what those use.
LAYERS = {
    "base": [],
    "ir": ["base"],
    "schema": ["ir"],
    "edit": ["schema"],
    "codec": ["edit", "weights"],
    "ops": ["schema", "weights"],
    "weights": ["ir"],
    "rewrite": ["edit", "ops"],
    "passes": ["rewrite"],
    "analysis": ["edit", "ops"],
    "view": ["analysis"],
}


def reach(layer):
    return {layer}.union(*map(reach, LAYERS[layer]))


def included(folder):
    for path in (LIB / folder).rglob("*.[ch]"):
        for header in re.findall(r'#include "(\w+/.*)"', path.read_text()):
            yield path.name, header


def test_every_folder_is_a_layer():
    folders = {path.name for path in LIB.iterdir() if path.is_dir()}
    assert folders == {*LAYERS, "cli", "package", "python"}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_uses_only_those_below_it(layer):
    assert not [pair for pair in included(layer) if pair[1].split("/")[0] not in reach(layer)]


def test_the_command_sees_only_the_public_api():
    private = {header for _, header in included("cli") if header.split("/")[0] in LAYERS}
    # It compiles these itself, which know nothing of models.
    assert private <= {
        f"base/{name}.h" for name in ("compiler", "digest", "suggest", "wildcard", "windows_text")
    }


def test_all_private_headers_compile_together(tmp_path):
    headers = sorted(path for layer in LAYERS for path in (LIB / layer).rglob("*.h"))
    assert len(headers) > 50
    (tmp_path / "all.c").write_text("".join(f'#include "{path}"\n' for path in headers))
    options = ["-std=c11", "-fsyntax-only", "-Werror", "-Wredundant-decls"]
    run("cc", *options, f"-I{LIB}", f"-I{ROOT / 'include'}", tmp_path / "all.c")

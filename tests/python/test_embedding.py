"""The library as another project meets it: installed, linked statically, or as a subproject."""

import json
import os
import re
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from support import BUILD, MODELS, ROOT, assert_close, run, run_model

HOST = ROOT / "tests" / "embedding"
CLIENT = HOST / "client.c"
SETUP = ["meson", "setup", "--wrap-mode=nodownload"]
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
LANGUAGES = {"c99": ["cc", "-std=c99", "-xc"], "c++11": ["c++", "-std=c++11", "-xc++"]}


class Installed:
    """The build, installed under a staging folder."""

    def __init__(self, folder):
        run("meson", "install", "-C", BUILD, "--no-rebuild", "--destdir", folder)
        (self.archive,) = folder.rglob("libonnxgraph.a")
        (package,) = folder.rglob("onnxgraph.pc")
        self.folder = folder
        self.env = os.environ | {
            "PKG_CONFIG_LIBDIR": str(package.parent),
            "PKG_CONFIG_SYSROOT_DIR": str(folder),
            "LD_LIBRARY_PATH": str(self.archive.parent),
        }

    def pkg_config(self, *options):
        return run("pkg-config", *options, "onnxgraph", env=self.env).stdout.split()


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return Installed(tmp_path_factory.mktemp("installed"))


def needed(binary):
    return set(re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "-d", binary).stdout))


def assert_client_works(client, env=None):
    output = client.with_suffix(".onnx")
    version = run(client, MODELS / "shiftvit.onnx", output, env=env).stdout.strip()
    (logits,) = run_model(output, np.load(MODELS / "shiftvit.input.npy")).values()
    assert_close(logits, np.maximum(np.load(MODELS / "shiftvit.output.npy"), 0))
    return version


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_client_builds_through_pkg_config(installed, language, tmp_path):
    client = tmp_path / "client"
    flags = installed.pkg_config("--cflags", "--libs")
    run(*LANGUAGES[language], *STRICT, CLIENT, "-o", client, *flags)
    assert "libonnxgraph.so.1" in needed(client)
    assert [assert_client_works(client, installed.env)] == installed.pkg_config("--modversion")


@pytest.mark.parametrize("language", LANGUAGES)
def test_every_header_is_installed_and_stands_alone(installed, language):
    headers = sorted(installed.folder.rglob("include/onnxgraph/*.h"))
    assert [h.name for h in headers] == sorted(h.name for h in ROOT.glob("include/onnxgraph/*.h"))
    run(*LANGUAGES[language], *STRICT, "-fsyntax-only", *installed.pkg_config("--cflags"), *headers)


def test_a_fully_static_client_builds_through_pkg_config(installed, tmp_path):
    client = tmp_path / "client"
    run(
        "cc",
        "-static",
        CLIENT,
        "-o",
        client,
        *installed.pkg_config("--cflags", "--libs", "--static"),
    )
    assert_client_works(client)


def test_the_shared_library_needs_only_libc_and_libm(installed):
    libraries = needed(installed.archive.with_suffix(".so"))
    assert {name for name in libraries if not name.startswith("ld-")} <= {"libc.so.6", "libm.so.6"}


def skip_unless_built_for_release():
    options = json.loads((BUILD / "meson-info" / "intro-buildoptions.json").read_text())
    values = {option["name"]: option["value"] for option in options}
    if values["optimization"] not in ("2", "3", "s") or values["b_coverage"]:
        pytest.skip("sizes are promised for a release build")


def test_the_stripped_library_stays_under_one_and_a_half_mib(installed, tmp_path):
    skip_unless_built_for_release()
    run("strip", "-o", tmp_path / "stripped", installed.archive.with_suffix(".so"))
    assert (tmp_path / "stripped").stat().st_size < 1.5 * 2**20


def test_a_program_that_parses_edits_and_saves_takes_at_most_300_kib(installed, tmp_path):
    skip_unless_built_for_release()
    headers = ["io", "model", "graph", "node", "attr", "tensor", "type", "metadata", "edit"]
    text = "".join((ROOT / "include" / "onnxgraph" / f"{name}.h").read_text() for name in headers)
    calls = re.findall(r"^OG_API\b[^;(]*\b(og_\w+)\(", text, re.MULTILINE)
    # These compute: they bring in shape inference, the operators' schemas or the weights' kernels.
    for call in ("og_graph_extract", "og_node_set_axes", "og_graph_set_constant"):
        calls.remove(call)
    client = tmp_path / "client"
    link = [installed.archive, "-lm", "-s", "-Wl,--gc-sections", *(f"-u{call}" for call in calls)]
    run("cc", *installed.pkg_config("--cflags"), CLIENT, *link, "-o", client)
    assert client.stat().st_size <= 300 * 2**10
    assert_client_works(client)


def test_installed_examples_run_from_any_prefix(installed):
    (program,) = installed.folder.rglob("bin/wav2vec2-modify")
    assert run(program, "--help").stdout.startswith("usage: wav2vec2-modify")


def test_completion_is_installed_where_the_shells_look(installed):
    for path in "bash-completion/completions/onnxgraph", "zsh/site-functions/_onnxgraph":
        assert list(installed.folder.rglob(f"share/{path}"))


def test_the_static_library_links_beside_a_whole_nanopb(installed, tmp_path):
    client = tmp_path / "client"
    nanopb = ["-Wl,--whole-archive", "-l:libprotobuf-nanopb.a", "-Wl,--no-whole-archive"]
    cflags = installed.pkg_config("--cflags")
    run("cc", *cflags, CLIENT, *nanopb, installed.archive, "-lm", "-o", client)
    assert_client_works(client)


def test_the_static_library_never_calls_the_hosts_nanopb(installed, tmp_path):
    names = set(re.findall(r" (pb_\w+)$", run("nm", installed.archive).stdout, re.MULTILINE))
    assert "pb_decode_tag" in names
    traps = tmp_path / "nanopb.c"
    traps.write_text("".join(f"void {name}(void) {{ __builtin_trap(); }}\n" for name in names))
    client = tmp_path / "client"
    cflags = installed.pkg_config("--cflags")
    run("cc", *cflags, CLIENT, traps, installed.archive, "-lm", "-o", client)
    assert_client_works(client)


def configure_with_cmake(installed, build, *options):
    (headers,) = installed.folder.rglob("include/onnxgraph")
    prefix = f"-DCMAKE_PREFIX_PATH={headers.parents[1]}"
    return run("cmake", "-S", HOST, "-B", build, "-GNinja", prefix, *options, check=False)


def test_a_cmake_project_finds_both_libraries(installed, tmp_path):
    result = configure_with_cmake(installed, tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    run("cmake", "--build", tmp_path)
    output = tmp_path / "out.onnx"
    run(tmp_path / "shiftvit-modify", "-i", MODELS / "shiftvit.onnx", "-o", output)
    assert "Pow_new" in [node.name for node in onnx.load(output).graph.node]
    assert "libonnxgraph.so.1" in needed(tmp_path / "shiftvit-modify")
    assert "libonnxgraph.so.1" not in needed(tmp_path / "static-client")
    assert_client_works(tmp_path / "static-client")


def test_cmake_takes_only_a_version_that_serves(installed, tmp_path):
    (own,) = installed.pkg_config("--modversion")
    serving = ["", "1", f"{own};EXACT", "1...<2", f"1...{own}"]
    for wanted in [*serving, "0.9", "1.99", "2", "1.0;EXACT", f"1...<{own}"]:
        result = configure_with_cmake(installed, tmp_path, f"-DWANTED={wanted}")
        assert (result.returncode == 0) == (wanted in serving), (wanted, result.stderr)


def test_it_serves_as_a_subproject(tmp_path):
    host, build = tmp_path / "host", tmp_path / "build"
    shutil.copytree(HOST, host)
    library = host / "subprojects" / "onnxgraph"
    # Without examples/ and tests/, which a host must not have to build.
    for folder in ("include", "lib", "subprojects"):
        shutil.copytree(ROOT / folder, library / folder)
    for file in ("meson.build", "meson_options.txt"):
        shutil.copy(ROOT / file, library)
    run(*SETUP, build, host, "-Dbuildtype=plain", "--force-fallback-for=onnxgraph")
    run("ninja", "-C", build)
    for name, is_shared in (("shared-client", True), ("static-client", False)):
        assert ("libonnxgraph.so.1" in needed(build / name)) == is_shared
        assert_client_works(build / name)


def test_it_configures_without_the_optional_dependencies(tmp_path):
    folder = run("pkg-config", "--variable=pcfiledir", "libxxhash").stdout.strip()
    shutil.copy(Path(folder) / "libxxhash.pc", tmp_path)
    env = os.environ | {"PKG_CONFIG_LIBDIR": str(tmp_path), "PKG_CONFIG_PATH": "", "CMAKE": "false"}
    run(*SETUP, tmp_path / "build", ROOT, env=env)
    info = tmp_path / "build" / "meson-info"
    targets = json.loads((info / "intro-targets.json").read_text())
    assert {
        ("onnxgraph", "shared library"),
        ("onnxgraph", "static library"),
        ("wav2vec2-modify", "executable"),
    } <= {(target["name"], target["type"]) for target in targets}
    found = {item["name"] for item in json.loads((info / "intro-dependencies.json").read_text())}
    assert not found & {"libzip", "jansson", "cmocka"}

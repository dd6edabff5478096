"""Tab, pressed in real shells on a terminal."""

import os
import pty
import re
import select
import signal
import subprocess

import pytest

from support import ROOT, TOOL, run, run_failing

STUBS = ROOT / "lib" / "cli" / "shells"
# Ctrl-T shows the line as it stands, and clears it.
BASH = """bind -x '"\\C-t": echo "<""<$READLINE_LINE>>"; READLINE_LINE='"""
ZSH = """show() { print -r "<""<$BUFFER>>"; BUFFER= }; zle -N show; bindkey -e '^T' show
autoload compinit"""
SHELLS = {
    "bash": (["bash", "--norc"], f"{BASH}; source '{STUBS}/onnxgraph'"),
    "zsh": (["zsh", "-f"], f'{ZSH}; compinit -uD; eval "$(onnxgraph completion zsh)"'),
    "zsh from fpath": (["zsh", "-f"], f"{ZSH}; fpath=('{STUBS}' $fpath); compinit -uD"),
}


@pytest.fixture(scope="module", params=SHELLS)
def complete(request, tmp_path_factory):
    """Types a line into the shell, presses Tab, and returns what the line has become."""
    command, setup = SHELLS[request.param]
    folder = tmp_path_factory.mktemp("shell")
    (folder / "my model.onnx").touch()
    environment = {"PATH": f"{TOOL.parent}:{os.environ['PATH']}", "TERM": "vt100", "HOME": folder}
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    shell = subprocess.Popen(["setsid", "--ctty", *command], cwd=folder, env=environment, **streams)
    os.close(theirs)

    def send(keys):
        os.write(ours, keys.encode())
        shown = ""
        while not (found := re.search(r"<<(.*)>>", shown)):
            assert select.select([ours], [], [], 60)[0], shown
            shown += os.read(ours, 65536).decode()
        return found[1]

    send(f"{setup}; echo '<''<>>'\n")
    yield lambda line: send(f"onnxgraph {line}\t\x14").removeprefix("onnxgraph ").rstrip(" =,")
    shell.send_signal(signal.SIGKILL)
    shell.wait()
    os.close(ours)


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("simp", "simplify"),
        ("cali", "calibrate"),
        ("--v", "--version"),
        ("help quan", "help quantize"),
        ("completion z", "completion zsh"),
        ("info m", r"info my\ model.onnx"),
        ("optimize a --json m", r"optimize a --json my\ model.onnx"),
        ("view a --report m", r"view a --report my\ model.onnx"),
        ("optimize a --convert-io m", r"optimize a --convert-io my\ model.onnx"),
        ("split a b --parts m", "split a b --parts m"),
        ("info --th", "info --th"),
        ("optimize --passes fold-const", "optimize --passes fold-constants"),
        ("optimize --passes=fold-const", "optimize --passes=fold-constants"),
        ("simplify --skip to-float16,fold-const", "simplify --skip to-float16,fold-constants"),
        ("compare a b --tol", "compare a b --tolerance"),
        ("calibrate m", r"calibrate my\ model.onnx"),
    ],
)
def test_tab_completes(complete, typed, completed):
    assert complete(typed) == completed


def test_the_options_in_each_help_are_completed(complete):
    native = run(TOOL, "--help").stdout.split("Commands of the Python")[0]
    for command in re.findall(r"^  (\w+)", native, re.MULTILINE):
        options = re.findall(r"^  (--[\w-]+)", run(TOOL, command, "--help").stdout, re.MULTILINE)
        for option in [*options, "--help"]:
            if sum(other.startswith(option[:-1]) for other in options) <= 1:
                assert complete(f"{command} {option[:-1]}") == f"{command} {option}"


def test_another_shell_is_refused():
    assert "bash or zsh" in run_failing(TOOL, "completion", "fish")

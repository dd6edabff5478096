"""Scripts written for a released command keep working, abbreviated options included."""

import pytest

from support import ROOT, TOOL, run

PYTHON_COMMANDS = {"calibrate", "compare"}
RELEASED = [
    pytest.param(line.split(), id=f"{path.stem}-{line.split()[0]}")
    for path in sorted(ROOT.glob("tests/abi/options-*.txt"))
    for line in path.read_text().splitlines()
]


@pytest.mark.parametrize("words", RELEASED)
def test_each_released_spelling_is_understood(words):
    command, *options = [*words, "help"]
    assert {f"--{option}" for option in options} <= set(run(TOOL, command, "--help").stdout.split())
    if command in PYTHON_COMMANDS:
        return
    for option in options:
        for start in (option[:length] for length in range(1, len(option) + 1)):
            if start == option or sum(each.startswith(start) for each in options) == 1:
                said = run(TOOL, command, f"--{start}", check=False).stderr
                assert "unknown option" not in said

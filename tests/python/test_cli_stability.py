"""Scripts written for a released command keep working, abbreviated options included."""

import pytest

from support import ROOT, TOOL, run

RELEASED = [line.split() for line in (ROOT / "tests/abi/options.txt").read_text().splitlines()]


@pytest.mark.parametrize("words", RELEASED, ids=lambda words: words[0])
def test_each_released_spelling_is_understood(words):
    command, *options = [*words, "help"]
    for option in options:
        for start in (option[:length] for length in range(1, len(option) + 1)):
            if start == option or sum(each.startswith(start) for each in options) == 1:
                said = run(TOOL, command, f"--{start}", check=False).stderr
                assert "unknown option" not in said

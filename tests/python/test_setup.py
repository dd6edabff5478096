"""The set-up script on a system that has Homebrew, which a stand-in plays."""

import shutil

from support import ROOT, run

BREW = """#!/bin/sh
case $1 in
list) [ "$3" = meson ] ;;
install) echo "brew installs $3" ;;
esac
"""


def test_homebrew_is_asked_for_what_is_missing_by_its_own_names(tmp_path):
    (tmp_path / "brew").write_text(BREW)
    (tmp_path / "brew").chmod(0o755)
    script = 'source tests/setup.sh; need_packages "${build_packages[@]}"'
    result = run(shutil.which("bash"), "-euc", script, cwd=ROOT, env={"PATH": str(tmp_path)})
    installed = {line.split()[-1] for line in result.stdout.splitlines() if "installs" in line}
    assert installed == {"ninja", "pkgconf", "xxhash", "libzip", "jansson"}
    assert result.stderr == ""

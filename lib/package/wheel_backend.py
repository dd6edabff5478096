"""The build backend: meson-python, with one wheel for all versions of Python.

meson-python takes whatever lies in platlib for an extension module, and names the wheel after the
interpreter that built it. Our library must lie there, but knows nothing of Python.
"""

import subprocess
import sys
from pathlib import Path

import mesonpy

build_editable = mesonpy.build_editable
build_sdist = mesonpy.build_sdist
get_requires_for_build_editable = mesonpy.get_requires_for_build_editable
get_requires_for_build_sdist = mesonpy.get_requires_for_build_sdist
get_requires_for_build_wheel = mesonpy.get_requires_for_build_wheel


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, str] | None = None,
    metadata_directory: str | None = None,
) -> str:
    """Build the wheel, and return the name of its file."""
    name = mesonpy.build_wheel(wheel_directory, config_settings, metadata_directory)
    retag = [
        sys.executable,
        "-m",
        "wheel",
        "tags",
        "--remove",
        "--python-tag=py3",
        "--abi-tag=none",
    ]
    return subprocess.check_output([*retag, Path(wheel_directory, name)], text=True).strip()

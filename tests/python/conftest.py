"""Settings for every test. The helpers are in support.py."""

import os
import runpy
import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support", "cli_support")

# By default a sanitizer exits with 1, which a test of bad input would take for a clean refusal.
os.environ.setdefault("ASAN_OPTIONS", "abort_on_error=1")
os.environ.setdefault("UBSAN_OPTIONS", "halt_on_error=1:abort_on_error=1:print_stacktrace=1")

# Import `onnxgraph` from the checkout, on the library of the build under test; subprocesses too.
# On Windows the tests run on an installed wheel instead.
if sys.platform != "win32":
    _ROOT = Path(__file__).resolve().parents[2]
    _stage = runpy.run_path(str(_ROOT / "lib" / "python" / "generate.py"))["stage"]
    os.environ["PYTHONPATH"] = str(_stage(_ROOT / os.environ.get("OG_BUILD_DIR", "build")))
    sys.path.insert(0, os.environ["PYTHONPATH"])

"""Runs some of these tests on one device: run.py cpu|sim|gpu FOLDER_OF_EXTENSIONS NAME...

It exits with 77 if they cannot run here. Those that a GPU runs, but for `std`, need no pytest.
"""

import os
import sys
import unittest
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

SKIPPED = 77
PLAIN_UNITTEST = {"cuda_array", "devices", "frameworks", "gpu", "outside_work", "streams", "torch"}


def main(device: str, extensions: str, *names: str) -> int:
    os.environ["KGEN_TEST_DEVICE"] = device
    sys.path.insert(0, str(Path(extensions).resolve()))
    needed = {"numpy"}
    needed |= {"pytest"} if set(names) - PLAIN_UNITTEST else set()
    needed |= {"hypothesis"} if "std" in names else set()
    if missing := sorted(package for package in needed if not find_spec(package)):
        print(f"skipped: {sys.executable} lacks {', '.join(missing)}")
        return SKIPPED
    if device != "cpu" and not import_module("corners").kgen.gpu_count():
        print("skipped: there is no GPU")
        return SKIPPED

    if not find_spec("pytest"):
        tests = unittest.defaultTestLoader.loadTestsFromNames([f"test_{name}" for name in names])
        return not unittest.TextTestRunner().run(tests).wasSuccessful()
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    os.environ["HYPOTHESIS_STORAGE_DIRECTORY"] = str(Path(extensions, "hypothesis"))
    files = [str(Path(__file__).with_name(f"test_{name}.py")) for name in names]
    return int(import_module("pytest").main(["-q", "-rs", "--tb=short", "-p", "no:cacheprovider", *files]))


if __name__ == "__main__":
    if len(sys.argv) < 4:
        raise SystemExit(__doc__)
    sys.exit(main(*sys.argv[1:]))

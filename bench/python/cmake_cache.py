"""What a build folder was configured with."""

import re
from pathlib import Path


def read_cache(build: Path) -> dict[str, str]:
    path = build / "CMakeCache.txt"
    if not path.is_file():
        raise SystemExit(f"{build} is not a build folder: it has no CMakeCache.txt")
    return dict(re.findall(r"^(\w+):\w+=(.*)$", path.read_text(), re.MULTILINE))


def c_flags(cache: dict[str, str]) -> list[str]:
    """Those that generated C gets."""
    return [*cache["KGEN_KERNEL_C_FLAGS"].split(";"), *cache["KGEN_FLOAT_C_FLAGS"].split(";")]

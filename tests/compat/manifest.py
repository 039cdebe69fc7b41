"""manifest.py OLD NEW: the new manifest says all that the old one did. It may have more keys."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path


def facts(value: object, path: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from facts(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for place, inner in enumerate(value):
            yield from facts(inner, f"{path}[{place}]")
    else:
        yield f"{path} = {value!r}"


old, new = (set(facts(json.loads(Path(name).read_text()))) for name in sys.argv[1:])
sys.exit("\n".join(sorted(old - new)) or None)

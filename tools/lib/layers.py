"""Fails if a source file includes a header from a folder that comes after its own.

usage: layers.py FILE...
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Each may use only those before it. The last holds just the library's entry point.
LAYERS = [
    "core/base",
    "core/hash",
    "core/kernels",
    "core/sketch",
    "core/estimate",
    "core/format",
    "core/interop",
    "pg/support",
    "pg/values",
    "pg/functions",
    "pg/compat",
    "pg/times",
    "pg/batch",
    "pg/scan",
    "pg/grouping",
    "pg/executor",
    "pg/rollup",
    "pg/rollup_commands",
    "pg/routing",
    "pg/planner",
    "pg/statistics",
    "pg",
]


def faults(file: Path) -> Iterator[str]:
    layer = file.parent.relative_to("src").as_posix()
    if layer not in LAYERS:
        yield f"{file}: its folder is not in the list of layers"
        return
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for header in re.findall(r'^\s*#\s*include "(.*)"', file.read_text(), re.MULTILINE):
        folder = Path(header).parent.as_posix()
        is_postgres = not (Path("src") / header).exists() and not (file.parent / header).exists()
        if layer.startswith("core") if is_postgres else folder not in allowed:
            yield f"{file}: {layer} may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(fault for name in sys.argv[1:] for fault in faults(Path(name))) or None)

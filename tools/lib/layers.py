"""Fails if a source file includes a header from a folder that comes after its own, or if
modules include each other in a cycle. A module is a header and the source file of the same name.

usage: layers.py FILE...
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# Each may use only those before it. The last holds just the library's entry point.
LAYERS = [
    "core/base",
    "core/hash",
    "core/exact",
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
    "pg/batch/rows",
    "pg/batch/scan",
    "pg/batch/grouping",
    "pg/batch/node",
    "pg/rollup/query",
    "pg/rollup/catalog",
    "pg/rollup/source",
    "pg/rollup/capture",
    "pg/rollup/count/rules",
    "pg/rollup/count",
    "pg/rollup/refresh",
    "pg/rollup/worker",
    "pg/rollup/read",
    "pg/rollup/commands/objects",
    "pg/rollup/commands/upgrade",
    "pg/rollup/commands",
    "pg/routing",
    "pg/planner",
    "pg/statistics",
    "pg/suggestions",
    "pg",
]

# A CASE has expressions as its parts, so compiling one recurses.
RECURSIVE_INCLUDES = {("pg/batch/rows/conditionals", "pg/batch/rows/compiler")}


def headers_of(file: Path) -> list[str]:
    return re.findall(r'^\s*#\s*include "(.*)"', file.read_text(), re.MULTILINE)


def layer_faults(file: Path) -> Iterator[str]:
    layer = file.parent.relative_to("src").as_posix()
    if layer not in LAYERS:
        yield f"{file}: its folder is not in the list of layers"
        return
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    for header in headers_of(file):
        folder = Path(header).parent.as_posix()
        is_postgres = not (Path("src") / header).exists() and not (file.parent / header).exists()
        if layer.startswith("core") if is_postgres else folder not in allowed:
            yield f"{file}: {layer} may not include {header}"


def cycle_faults(files: list[Path]) -> Iterator[str]:
    modules: TopologicalSorter[str] = TopologicalSorter()
    for file in files:
        module = file.relative_to("src").with_suffix("").as_posix()
        for used in (header.removesuffix(".h") for header in headers_of(file)):
            if used != module and (module, used) not in RECURSIVE_INCLUDES:
                modules.add(module, used)
    try:
        modules.prepare()
    except CycleError as error:
        yield f"a cycle of includes: {' -> '.join(reversed(error.args[1]))}"


def faults(files: list[Path]) -> Iterator[str]:
    for file in files:
        yield from layer_faults(file)
    yield from cycle_faults(files)


if __name__ == "__main__":
    sys.exit("\n".join(faults([Path(name) for name in sys.argv[1:]])) or None)

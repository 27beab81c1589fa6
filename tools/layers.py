"""Checks that the sources keep to their layers. `tools/dev lint` runs this.

A module is the files of one folder that share a stem, such as `search.hpp` and `search.cpp`.
"""

import graphlib
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

MOST_MODULES = 16


def under(top: str, names: str) -> list[str]:
    return [f"{top}/{name}" for name in names.split()]


# A folder may include only itself and the folders before it. docs/architecture.md describes them.
LAYERS = [
    *under("kernels", "include/kernels/host include/kernels include/kernels/bits"),
    *under("kernels", "include/kernels/where"),
    *under("kernels", "device/halfnn host"),
    *under("kernels", "cpu/loops cpu/bits cpu/rows cpu"),
    *under("kernels/cuda", "plan runtime device probe shortlist scan select small bits finish"),
    *under("kernels/cuda", "where edit search backend"),
    *under("engine", "include/halfnn base metrics model io attributes store search where recall"),
    *under("engine", "audit build format update journal jobs local shards spread api batcher c"),
    *under("datasets", "include/halfnn/datasets include/halfnn base series flat bundles hdf5 text"),
    *under("datasets", "tables arrow_module results api"),
    *under("tools/frontend", "common attributes arguments files query"),
    *under("tools", "cli/bench cli/jobs cli/commands cli"),
    *under("tools", "mpi/ranks mpi/sharding mpi/exchange mpi/commands mpi benchmarks/service"),
]

# An include is written from its own top folder or from one of these, so it always names its folder.
PUBLIC_ROOTS = ["kernels/include", "kernels/device", "engine/include", "datasets/include"]

# The examples are programs of their own, and the Python package links to the public headers.
UNLAYERED = ("tools/examples", "engine/python")

SUFFIXES = {".h", ".hpp", ".cpp", ".cu", ".cuh"}


def sources(root: Path, layers: Sequence[str]) -> list[Path]:
    tops = sorted({layer.split("/")[0] for layer in layers})
    paths = (path.relative_to(root) for top in tops for path in sorted((root / top).rglob("*")))
    return [p for p in paths if p.suffix in SUFFIXES and not str(p).startswith(UNLAYERED)]


def resolve(root: Path, source: Path, name: str) -> Path | None:
    candidates = (Path(folder, name) for folder in [source.parts[0], *PUBLIC_ROOTS])
    return next((path for path in candidates if (root / path).is_file()), None)


def faults(root: Path, layers: Sequence[str] = LAYERS) -> Iterator[str]:
    """Yields a message for each break of the rules."""
    level = {Path(folder): number for number, folder in enumerate(layers)}
    uses: defaultdict[Path, set[Path]] = defaultdict(set)
    for source in sources(root, layers):
        if source.parent not in level:
            yield f"{source}: its folder is not among the LAYERS of tools/layers.py"
            continue
        module = source.with_suffix("")
        used = uses[module]
        for name in re.findall(r'^#include "(.+)"', (root / source).read_text(), re.MULTILINE):
            header = resolve(root, source, name)
            if header is None or ".." in header.parts:
                yield f'{source}: "{name}" must be written from {source.parts[0]}/, or be public'
            elif level.get(header.parent, 0) > level[source.parent]:
                yield f"{source}: it includes {header}, which is in a later layer"
            elif header.with_suffix("") != module:
                used.add(header.with_suffix(""))

    for folder, modules in Counter(module.parent for module in uses).items():
        if modules > MOST_MODULES:
            yield f"{folder}: it holds {modules} modules; split it, to {MOST_MODULES} at most"
    try:
        graphlib.TopologicalSorter(uses).prepare()
    except graphlib.CycleError as error:
        yield "these modules include each other: " + ", ".join(map(str, error.args[1][1:]))


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(__file__).resolve().parent.parent)) or 0)

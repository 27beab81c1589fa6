"""Loads the compiled module, which makes the searches whose arguments are plain numpy arrays."""

import importlib.util
from pathlib import Path
from typing import Any

from . import _library, _signals


def _load() -> Any:
    """A wheel has the module in the package, and a checkout has it beside the library."""
    for folder in (_library.FOLDER, Path(_library.PATH).parent):
        path = folder / "_native.abi3.so"
        # A bare name of a library is no path, and must not lead to the working directory.
        if folder == Path() or not path.is_file():
            continue
        spec = importlib.util.spec_from_file_location("halfnn._native", path)
        assert spec is not None
        module = importlib.util.module_from_spec(spec)
        names = ("index_search", "batcher_search", "next_message")
        module.bind(tuple(map(_library.address_of, names)), _library.conclude, _signals.raised)
        return module
    return None


# This is None if the package was built without Python's headers. Searches then go through ctypes.
native = _load()

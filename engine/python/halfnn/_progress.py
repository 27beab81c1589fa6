"""Shows the progress of a long call, through a function or a tqdm bar."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, Protocol, TypeAlias, runtime_checkable

from . import _abi, _compiled
from ._errors import InvalidArgumentError
from ._scalars import wrong_type


@runtime_checkable
class Bar(Protocol):
    """The methods of a tqdm bar that are used."""

    def set_description(self, desc: str, /, *, refresh: bool) -> object: ...
    def reset(self, total: int, /) -> object: ...
    def update(self, n: int, /) -> object: ...
    def refresh(self) -> object: ...


Progress: TypeAlias = Callable[[str, float], object] | Bar


class _BarMover:
    """Starts the bar anew for each stage, and moves it in hundredths."""

    def __init__(self, bar: Bar) -> None:
        self._bar = bar
        self._stage = ""
        self._shown = 0

    def __call__(self, stage: str, done: float) -> None:
        reached = int(100 * done)
        if stage != self._stage or reached < self._shown:
            self._stage, self._shown = stage, 0
            self._bar.set_description(stage, refresh=False)
            self._bar.reset(100)
        if reached > self._shown:
            self._bar.update(reached - self._shown)
            self._shown = reached
            # After one long step, tqdm would not draw the short steps of a later stage.
            self._bar.refresh()


@contextlib.contextmanager
def reporting(progress: Progress | None) -> Iterator[_abi.Progress]:
    """Gives the field of a call's options. If `progress` raises, so does the block."""
    if progress is None:
        yield _abi.Progress()
        return
    if isinstance(progress, type) or not (isinstance(progress, Bar) or callable(progress)):
        raise wrong_type("progress", progress, "a function of (stage, done), or a bar from tqdm()")
    if _compiled.native is None:
        raise InvalidArgumentError(
            "progress needs halfnn's compiled module; install Python's headers and build again"
        )
    held: list[Any] = [_BarMover(progress) if isinstance(progress, Bar) else progress]
    field = _abi.Progress(_compiled.native.progress_callback(), held)
    try:
        yield field
    except Exception:
        if len(held) == 1:
            raise
    if len(held) > 1:
        raise held.pop()

"""Joins the single queries of many threads into batches."""

import math

from . import _abi, _compiled, _scalars
from ._errors import InvalidArgumentError
from ._filter import Filter, choose_filter
from ._frameworks import Array
from ._index import Index
from ._library import Handle, Resource, call
from ._operands import Operands

_LONGEST_WAIT = 86_400


def _microseconds(max_wait: float | None) -> int:
    if max_wait is None:
        return 0
    seconds = _scalars.real("max_wait", max_wait)
    if not 0 <= seconds <= _LONGEST_WAIT:
        raise InvalidArgumentError(
            f"max_wait is {seconds}; it must be from 0 to {_LONGEST_WAIT} seconds"
        )
    return math.ceil(seconds * 1e6) or _abi.NO_WAIT


class Batcher(Resource):
    """Searches single queries in batches, and gives each caller what `Index.search` would.

    A batcher sees the updates of its index, and keeps the index alive. A query waits at most
    `max_wait` seconds for its batch to start. A call made while `max_pending` others are in
    progress raises `BusyError`.
    """

    __slots__ = ("_k",)

    def __init__(
        self,
        index: Index,
        k: int = 10,
        *,
        probes: int | None = None,
        recall: float | None = None,
        rerank: int | None = None,
        filter: Filter | None = None,
        max_batch: int | None = None,
        max_pending: int | None = None,
        max_wait: float | None = None,
    ) -> None:
        if not isinstance(index, Index):
            raise _scalars.wrong_type("index", index, "an Index")
        self._k = _scalars.neighbours(k)
        allowed = choose_filter(None, None, filter)
        search = _scalars.search_options(recall, probes, rerank, allowed)
        options = _abi.BatcherOptions(
            max_batch=_scalars.count_or_zero("max_batch", max_batch),
            max_pending=_scalars.count_or_zero("max_pending", max_pending),
            max_wait_us=_microseconds(max_wait),
        )
        self._held = Handle("batcher", "batcher_create", index._handle, self._k, search, options)

    def search(
        self, query: Array, *, out: tuple[Array, Array] | None = None
    ) -> tuple[Array, Array]:
        """The ids and distances for one query."""
        if (native := _compiled.native) and (held := self._held):
            found: tuple[Array, Array] | None = native.search_batcher(
                held.address, query, self._k, out
            )
            if found:
                return found
        operands = Operands(None, None)
        view = operands.vectors("query", query)
        addresses = operands.results(out, view.rows, self._k)
        call("batcher_search", self._handle, view, *addresses, view.rows * self._k)
        return operands.finish()

"""Limits a search to some ids."""

from collections.abc import Iterable
from typing import TypeAlias

from numpy.typing import ArrayLike

from . import _host
from ._errors import InvalidArgumentError
from ._library import Handle, Resource
from ._scalars import wrong_type
from ._streams import Stream

Ids: TypeAlias = ArrayLike | Iterable[int]


class Filter(Resource):
    """A set of allowed ids, made by `Index.prepare`. Any number of searches may share one."""

    __slots__ = ()

    def __init__(self, prepared: Handle) -> None:
        if not isinstance(prepared, Handle):
            raise TypeError("make a Filter with Index.prepare")
        self._held = prepared


def choose_filter(
    allow_ids: Ids | None,
    allow_mask: ArrayLike | None,
    prepared: Filter | None = None,
    stream: Stream | None = None,
) -> Handle | None:
    if (allow_ids is not None) + (allow_mask is not None) + (prepared is not None) > 1:
        raise InvalidArgumentError("give only one of allow_ids, allow_mask and filter")
    if allow_ids is not None:
        ids = _host.ids("allow_ids", allow_ids, stream)
        if ids.ndim > 1 and len(ids) > 1:
            raise InvalidArgumentError(
                f"allow_ids has the shape {ids.shape}; give one flat list, which all queries share"
            )
        return Handle("filter", "filter_of_ids", _host.address(ids), ids.size)
    if allow_mask is not None:
        mask = _host.mask(allow_mask, stream)
        return Handle("filter", "filter_of_mask", _host.address(mask), mask.size)
    if prepared is None:
        return None
    if not isinstance(prepared, Filter):
        raise wrong_type("filter", prepared, "a Filter from Index.prepare")
    return prepared._handle

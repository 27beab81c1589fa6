"""Lets Python's signal handlers run during a long call on the main thread, so Ctrl-C stops it."""

import threading
from collections.abc import Generator

from . import _abi

# What a handler raised during the call that is in progress on the main thread.
raised: list[BaseException] = []


def _checks() -> Generator[int, None, None]:
    """Yields 1 once a handler has raised. Handlers run whenever this generator is resumed.

    An exception cannot leave a callback, and a function could meet one before it enters its `try`.
    A generator that waits inside the `try` cannot.
    """
    while True:
        try:
            while True:
                yield len(raised)
        except GeneratorExit:
            raise
        except BaseException as error:
            raised.append(error)


def interrupt_check() -> object:
    checks = _checks()
    next(checks)
    return _abi.INTERRUPT_CHECK(checks.send)


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()

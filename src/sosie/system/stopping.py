"""Clean up when the process is asked to stop or its terminal is closed.

Left alone, Python would end at once, without running any `finally`.
"""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from sosie.system import windows

STOPS = [s for s in signal.Signals if s.name in ("SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")]


class Stopped(SystemExit):
    """Ends the process with the code that a shell shows for the signal: 128 and its number."""


@contextmanager
def cleaning_up(clean: Callable[[], None]) -> Iterator[None]:
    """Call `clean` however the block ends, unless the process is killed outright.

    It may be called more than once, and on Windows from another thread.
    """
    with ExitStack() as stack:
        stack.enter_context(_stops_raised())
        if sys.platform == "win32":
            stack.enter_context(windows.before_console_closes(clean))
        stack.callback(despite_stops, clean)
        yield


def despite_stops(work: Callable[[], None]) -> None:
    """If Ctrl-C or a stop cuts the work short, do it again before giving way."""
    try:
        work()
    except (KeyboardInterrupt, SystemExit):
        despite_stops(work)
        raise


@contextmanager
def _stops_raised() -> Iterator[None]:
    """A signal that the caller handles or ignores is left alone, and so is an outer block's."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [s for s in STOPS if is_main and signal.getsignal(s) == signal.SIG_DFL]
    is_stopping = False

    def stop(number: int, _: object) -> None:
        nonlocal is_stopping
        if signal.SIGTERM in taken and signal.getsignal(signal.SIGTERM) is not stop:
            # A server in the block has taken over. It ends gently, then raises this signal again.
            signal.raise_signal(signal.SIGTERM)
        elif not is_stopping:
            # A closing terminal often sends its signal twice.
            is_stopping = True
            raise Stopped(128 + number)

    try:
        for number in taken:
            signal.signal(number, stop)
        yield
    finally:
        for number in taken:
            if signal.getsignal(number) is stop:
                signal.signal(number, signal.SIG_DFL)

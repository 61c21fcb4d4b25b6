import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from sosie.system.stopping import STOPS, Stopped, cleaning_up


@pytest.fixture(autouse=True)
def _default_handlers():
    earlier = {stop: signal.signal(stop, signal.SIG_DFL) for stop in STOPS}
    yield
    for stop, handler in earlier.items():
        signal.signal(stop, handler)


@pytest.mark.parametrize("stop", STOPS)
def test_a_stop_unwinds_every_block_and_a_second_one_cuts_nothing_short(stop):
    cleaned = []

    def clean():
        signal.raise_signal(stop)
        cleaned.append(True)

    with pytest.raises(Stopped) as stopped, cleaning_up(clean), cleaning_up(clean):
        signal.raise_signal(stop)
    assert (stopped.value.code, len(cleaned)) == (128 + stop, 2)
    assert {signal.getsignal(each) for each in STOPS} == {signal.SIG_DFL}


def test_a_stop_during_the_cleaning_waits_for_its_end():
    cleaned = []

    def clean():
        signal.raise_signal(signal.SIGTERM)
        cleaned.append(True)

    with pytest.raises(Stopped), cleaning_up(clean):
        pass
    assert cleaned


def test_the_callers_own_handlers_are_respected():
    seen = []

    def own(number, _):
        seen.append(number)

    signal.signal(signal.SIGTERM, own)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with cleaning_up(lambda: seen.append("cleaned")):
        signal.raise_signal(signal.SIGTERM)
        signal.raise_signal(signal.SIGHUP)
        signal.signal(signal.SIGQUIT, own)
    assert seen == [signal.SIGTERM, "cleaned"]
    handlers = map(signal.getsignal, (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT))
    assert list(handlers) == [own, signal.SIG_IGN, own]


def test_a_thread_cleans_up_too():
    cleaned = []

    def work():
        with cleaning_up(lambda: cleaned.append(True)):
            pass

    with ThreadPoolExecutor(1) as pool:
        pool.submit(work).result()
    assert cleaned

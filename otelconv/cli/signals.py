"""Ctrl-C, SIGTERM and SIGHUP: the first asks a run to stop in good order, and a second ends it at once."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event


class Stop(Event):
    """An event that remembers which signal set it."""

    signal_number = 0

    @property
    def exit_status(self) -> int:
        return 128 + self.signal_number


@contextmanager
def stop_on_signal(grace_seconds: float = 0, give_up: Callable[[], None] | None = None) -> Iterator[Stop]:
    """Set the event on a signal. A run that has not stopped after `grace_seconds`, if given, is interrupted."""
    stop = Stop()

    def interrupt(*_: object) -> None:
        if give_up:
            give_up()
        raise KeyboardInterrupt

    def ask_to_stop(number: int, _: object) -> None:
        if stop.signal_number:
            # A terminal that closes can bring SIGHUP twice: from the shell, and from the kernel.
            if number != signal.SIGHUP:
                interrupt()
            return
        stop.signal_number = number
        stop.set()
        if grace_seconds:
            signal.signal(signal.SIGALRM, interrupt)
            signal.setitimer(signal.ITIMER_REAL, grace_seconds)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it, so that the run outlives its terminal.
        numbers.append(signal.SIGHUP)
    before = {number: signal.signal(number, ask_to_stop) for number in numbers}
    try:
        yield stop
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in before.items():
            signal.signal(number, handler)

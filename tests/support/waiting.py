"""Waiting for what other processes do, without fixed sleeps."""

import time


def eventually(check, timeout=90, interval=0.2):
    """Call `check` until it raises no AssertionError and does not return False; then return its result.

    The timeout only bounds a failing test. Its error is the last one that `check` raised.
    """
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = check()
            assert result is not False, f"{getattr(check, '__name__', check)} is still false after {timeout} s"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        time.sleep(interval)

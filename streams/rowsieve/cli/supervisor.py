"""Runs several workers as child processes."""

import logging
import signal
import subprocess
import sys
import threading

log = logging.getLogger(__name__)

_RESTART_DELAY_S = 1


def supervise(arguments: list[str], count: int) -> int:
    """Start again a worker that a signal killed. One that stops with an error would only stop again, so all stop."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())

    def start() -> subprocess.Popen[bytes]:
        child = subprocess.Popen([sys.executable, "-m", "rowsieve", *arguments])
        log.info("started worker %d", child.pid)
        return child

    children, code = [start() for _ in range(count)], 0
    while children and not code and not stopping.wait(0.2):
        for child in [child for child in children if child.poll() is not None]:
            children.remove(child)
            if child.returncode >= 0:
                code = code or child.returncode
            elif not stopping.wait(_RESTART_DELAY_S):
                log.warning("worker %d was killed by signal %d", child.pid, -child.returncode)
                children.append(start())
    for child in children:
        child.terminate()
    return max(code, 0, *(child.wait() for child in children))

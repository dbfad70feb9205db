"""Runs several workers as child processes."""

import logging
import os
import signal
import subprocess
import sys
import threading

log = logging.getLogger(__name__)

_RESTART_DELAY_S = 1
_SUPERVISED = "ROWSIEVE_SUPERVISED"


def supervise(arguments: list[str], count: int) -> int:
    """Start again a worker that a signal killed. One that stops with an error would only stop again, so all stop."""
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())

    def start() -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "rowsieve", *arguments]  # -P: import nothing from the current folder
        child = subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | {_SUPERVISED: "1"})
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
    return max([code, *(child.wait() for child in children)])


def follow_supervisor() -> None:
    """In a supervised worker, stop when the supervisor is gone. Even a kill closes its end of our standard input."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    if _SUPERVISED in os.environ:
        threading.Thread(target=watch, daemon=True).start()

"""Background processes that outlive the command that started them.

A daemon inherits a lock on its pid file, and is running exactly as long as that lock is held. So a pid that
was left behind by a reboot or a kill, and may now belong to a stranger, is never signalled.
"""

import contextlib
import fcntl
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from settings import HOST, STATE, StackError


def call(command: Sequence[str | Path], **options: Any) -> str:
    """Run a command to its end and return what it printed; a failure carries the end of that output."""
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )
    if done.returncode:
        raise StackError(f"{Path(command[0]).name} failed:\n{done.stdout[-3000:]}")
    return str(done.stdout)


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.1)
    return True


def listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(2)
        return probe.connect_ex((HOST, port)) == 0


class Daemon:
    def __init__(self, name: str) -> None:
        self.log = STATE / f"{name}.log"
        self._pid_file = STATE / f"{name}.pid"

    def running(self) -> bool:
        try:
            with self._pid_file.open() as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def spawn(self, command: Sequence[str | Path], **options: Any) -> None:
        with self._pid_file.open("w") as pid_file, self.log.open("a") as log:
            fcntl.flock(pid_file, fcntl.LOCK_EX)
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[pid_file.fileno()],
                start_new_session=True,
                **options,
            )
            pid_file.write(str(process.pid))

    def end(self, first: signal.Signals) -> None:
        """Send `first`, then SIGKILL if that is not enough, and return once the process is gone."""
        for number in (first, signal.SIGKILL):
            if not self.running():
                return
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(self._pid_file.read_text()), number)
            wait_until(lambda: not self.running(), 30)
        if self.running():
            raise StackError(f"the process named in {self._pid_file} does not end; see {self.log}.")

"""Child processes, and their CPU time and memory as Linux accounts for them."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

import psutil

BUILD = Path(__file__).resolve().parents[2] / "build"
TOOLS = BUILD / "bench"
MIB = 1 << 20


class BenchError(Exception):
    """A measurement could not be made; the message says why."""


class Child:
    """A process and its descendants. Standard error goes to the file `log`, and so does the output by default."""

    def __init__(self, command, log, **streams):
        self.log = log
        self.started = time.monotonic()
        self.peak = self.peak_own = 0
        self._sampled = 0.0
        with log.open("wb") as file:
            self.process = subprocess.Popen(list(map(str, command)), stderr=file, **{"stdout": file} | streams)

    def _tree(self):
        root = psutil.Process(self.process.pid)
        return [root, *root.children(recursive=True)]

    def cpu(self):
        """User and system seconds of every thread, finished ones included."""
        # This is the id that clock_getcpuclockid(3) gives. Unlike /proc, it resolves the cost of idling.
        return sum(time.clock_gettime(~process.pid << 3 | 2) for process in self._tree())

    def compiler_cpu(self):
        """The seconds of `cpu` that a JVM's just-in-time compiler used, which tell how warm it is."""
        seconds = 0.0
        for thread in psutil.Process(self.process.pid).threads():
            with contextlib.suppress(OSError):
                if "CompilerThre" in Path(f"/proc/{self.process.pid}/task/{thread.id}/comm").read_text():
                    seconds += thread.user_time + thread.system_time
        return seconds

    def memory(self):
        """Resident bytes, and the part of them that is the processes' own (RssAnon) and no mapped file."""
        infos = [process.memory_info() for process in self._tree()]
        return sum(info.rss for info in infos), sum(info.rss - info.shared for info in infos)

    def watch(self):
        """Fail if the process has ended, and sample its memory four times a second."""
        if self.process.poll() is not None:
            raise self._failure()
        if time.monotonic() - self._sampled > 0.25:
            self._sampled = time.monotonic()
            with contextlib.suppress(psutil.NoSuchProcess):
                resident, own = self.memory()
                self.peak, self.peak_own = max(self.peak, resident), max(self.peak_own, own)

    def wait_until(self, condition, what, timeout=3600, pause=0.05):
        deadline = time.monotonic() + timeout
        while not condition():
            self.watch()
            if time.monotonic() > deadline:
                raise BenchError(f"waited {timeout} s for {what}. The log ends:\n{self._tail()}")
            time.sleep(pause)

    def finish(self):
        """Wait for a process that ends by itself, and return its wall-clock and CPU seconds."""
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        if self.process.returncode:
            raise self._failure()
        return time.monotonic() - self.started, usage.ru_utime + usage.ru_stime

    def idle_share(self, seconds):
        """The share of one core that the processes use over the next `seconds`."""
        cpu, began = self.cpu(), time.monotonic()
        self.wait_until(lambda: time.monotonic() > began + seconds, "time to pass")
        return (self.cpu() - cpu) / (time.monotonic() - began)

    def _tail(self):
        return self.log.read_text(errors="replace")[-3000:]

    def _failure(self):
        return BenchError(f"{self.process.args[0]} exited with {self.process.returncode}:\n{self._tail()}")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.terminate()
        try:
            self.process.wait(300)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

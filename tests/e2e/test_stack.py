"""compose/local/stack.py, run from a copy of its folder, which stands for another checkout."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

from compose.local import settings
from tests.support.addresses import require


@pytest.fixture
def other_checkout(tmp_path):
    folder = shutil.copytree(settings.HERE, tmp_path / "compose" / "local")

    def stack(*args, shift=settings.SHIFT):
        env = os.environ | {"ROWSIEVE_STACK_SHIFT": str(shift)}
        return subprocess.run([sys.executable, folder / "stack.py", *args], env=env, capture_output=True, text=True)

    return stack


def test_another_checkout_is_told_that_the_ports_are_taken_and_cannot_end_this_stack(other_checkout):
    require("postgres")
    refused = other_checkout("up")
    assert refused.returncode == 1
    assert f"port {settings.POSTGRES_PORT}" in refused.stderr
    assert "ROWSIEVE_STACK_SHIFT" in refused.stderr
    assert other_checkout("down").returncode == 0
    socket.create_connection((settings.HOST, settings.POSTGRES_PORT)).close()


def test_down_spares_a_process_that_has_a_stale_pid_files_number(other_checkout, tmp_path):
    state = tmp_path / ".stack" / "stack-0"
    state.mkdir(parents=True)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        (state / "kafka.pid").write_text(str(stranger.pid))
        assert other_checkout("down", shift=0).returncode == 0
    assert stranger.returncode == 0


@pytest.mark.parametrize(
    ("args", "shift", "message"),
    [
        (["up"], "ten", "set it to a number"),
        (["restart", "kafka"], 0, "make stack-up"),
        (["run", "--", "no-such-program"], 0, "no such program"),
    ],
)
def test_a_wrong_call_gets_its_remedy_and_no_traceback(other_checkout, args, shift, message):
    done = other_checkout(*args, shift=shift)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr

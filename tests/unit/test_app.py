"""The Faust app, around a worker that needs no broker."""

import asyncio
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from rowsieve.config import Web
from rowsieve.kafka.app import serve
from tests.support.addresses import DIRECT


def test_a_request_that_is_under_way_while_the_app_starts_is_answered(caplog):
    caplog.set_level("INFO", "rowsieve.kafka")
    asked, started, pool, answers = threading.Event(), threading.Event(), ThreadPoolExecutor(1), []

    def ask():
        address = re.search(r"http://\S+", caplog.text)[0]
        with DIRECT.open(f"{address}/live") as answer:
            return answer.read()

    class Sources:
        def __iter__(self):  # the app reads them just before it starts
            answers.append(pool.submit(ask))
            assert asked.wait(60)
            return iter(["t"])

    class Metrics:
        @property
        def live(self):
            asked.set()
            return started.wait(60)

    def run(_):
        started.set()
        answers[0].exception(60)

    topology = SimpleNamespace(spec=SimpleNamespace(name="test", sources=Sources()), web=Web(port=0))
    with pool:
        asyncio.run(serve(SimpleNamespace(topology=topology, metrics=Metrics(), run=run), signals=False))
    assert answers[0].result() == b"live\n"

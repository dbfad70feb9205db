"""The Faust app around a worker: one agent for each source, and the web server.

Faust's own Kafka drivers stay switched off. The aiokafka one commits offsets after a failed send and acknowledges an
event whose agent raised, and both are many times slower than batches through a channel.

The app's event loop belongs to the worker's thread, and turns while an agent has a batch. A record is thus fetched,
judged and produced on one core, which takes a fifth less CPU than a hand-over between threads. The worker blocks on
Kafka in between, so the web server and the signal handlers each have a thread of their own.
"""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterable, Sequence
from dataclasses import dataclass
from typing import Any

import faust
from faust.app.base import BootStrategy

from rowsieve.core.task import Task
from rowsieve.kafka.owned import now_us
from rowsieve.kafka.web import add_routes
from rowsieve.kafka.worker import Worker

log = logging.getLogger("rowsieve.kafka")
logging.getLogger(__name__).setLevel(logging.WARNING)  # Faust's services log each start and stop under this name

_DRAIN_S = 60


@dataclass
class Batch:
    """Tasks of one source that have records waiting, and where the agent leaves the outcome."""

    tasks: Sequence[Task]
    outcome: asyncio.Future[bool]


async def sieve(batches: AsyncIterable[Batch]) -> None:
    """The agent. It hands exceptions back, since Faust's supervisor would restart it and skip the batch."""
    async for batch in batches:
        try:
            now = now_us()
            batch.outcome.set_result(sum(task.step(now) for task in batch.tasks) > 0)
        except Exception as error:
            batch.outcome.set_exception(error)


async def _hand_over(channel: Any, tasks: Sequence[Task]) -> bool:
    batch = Batch(tasks, asyncio.Future())
    await channel.send(value=batch)
    return await batch.outcome


class _WithoutDrivers(BootStrategy):
    enable_kafka = False


class _App(faust.App):
    BootStrategy = _WithoutDrivers

    async def on_first_start(self) -> None:
        """Faust would make folders for its tables here."""

    async def on_start(self) -> None:
        self.finalize()
        self.flow_control.resume()  # normally the consumer's job; without it the agents hang in silence

    async def _wait_for_table_recovery_completed(self) -> bool:
        return False


def serve(worker: Worker) -> None:
    """Run the worker to its end, on this thread."""
    spec, web = worker.topology.spec, worker.topology.web
    with asyncio.Runner() as runner:
        loop = runner.get_loop()
        app = _App(spec.name, broker="confluent://unused", web_enabled=web.enabled, web_in_thread=True, loop=loop)
        if web.enabled:
            add_routes(app, web, worker.metrics)
        channels = {source: app.channel() for source in spec.sources}
        for source, channel in channels.items():
            app.agent(channel, name=f"sieve.{source}")(sieve)
        loop.run_until_complete(app.start())
        try:
            worker.run(lambda source, tasks: loop.run_until_complete(_hand_over(channels[source], tasks)))
        finally:
            loop.run_until_complete(app.stop())


async def serve_until_signal(worker: Worker) -> None:
    """SIGTERM and SIGINT make the worker drain and commit."""
    loop = asyncio.get_running_loop()

    def give_up() -> None:
        log.error("could not drain within %d s; the next start repeats the uncommitted work", _DRAIN_S)
        os._exit(1)

    def drain() -> None:
        log.info("stopping")
        worker.stop()
        loop.call_later(_DRAIN_S, give_up)

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, drain)
    await asyncio.to_thread(serve, worker)

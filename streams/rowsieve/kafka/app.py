"""The Faust app around a worker: one agent for each source, and the web server.

Faust's own Kafka drivers stay switched off. The aiokafka one commits offsets after a failed send and acknowledges an
event whose agent raised, and both are many times slower than batches through a channel.

The app's event loop belongs to the worker's thread, and turns while an agent has a batch. A record is thus fetched,
judged and produced on one core, which takes a fifth less CPU than a hand-over between threads. The worker blocks on
Kafka in between, so the web server and the signal handlers run on another thread's loop.
"""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import faust
from faust.app.base import BootStrategy

from rowsieve.core.task import Task
from rowsieve.kafka.owned import now_us
from rowsieve.kafka.web import start_server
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

    def on_init_dependencies(self) -> Iterable[Any]:
        """Faust would add its monitor here, which fails any web request that is under way on the other thread."""
        return self.boot_strategy.server()

    async def on_first_start(self) -> None:
        """Faust would make folders for its tables here."""

    async def on_start(self) -> None:
        self.finalize()
        self.flow_control.resume()  # normally the consumer's job; without it the agents hang in silence

    async def _wait_for_table_recovery_completed(self) -> bool:
        return False


def _work(app: _App, worker: Worker) -> None:
    with asyncio.Runner(loop_factory=lambda: app.loop):
        turn = app.loop.run_until_complete
        asyncio.set_event_loop(app.loop)
        channels = {source: app.channel() for source in worker.topology.spec.sources}
        for source, channel in channels.items():
            app.agent(channel, name=f"sieve.{source}")(sieve)
        turn(app.start())
        try:
            worker.run(lambda source, tasks: turn(_hand_over(channels[source], tasks)))
        finally:
            turn(app.stop())


def _drain(worker: Worker, loop: asyncio.AbstractEventLoop) -> None:
    def give_up() -> None:
        log.error("could not drain within %d s; the next start repeats the uncommitted work", _DRAIN_S)
        os._exit(1)

    log.info("stopping")
    worker.stop()
    loop.call_later(_DRAIN_S, give_up)


async def serve(worker: Worker, signals: bool = True) -> None:
    """Run the worker to its end. With `signals`, SIGTERM and SIGINT make it drain and commit."""
    topology, loop = worker.topology, asyncio.get_running_loop()
    for number in (signal.SIGTERM, signal.SIGINT) if signals else ():
        loop.add_signal_handler(number, _drain, worker, loop)
    app = _App(topology.spec.name, broker="confluent://unused", web_enabled=False, loop=asyncio.new_event_loop())
    server = await start_server(app, topology.web, worker.metrics) if topology.web.enabled else None
    try:
        await asyncio.to_thread(_work, app, worker)
    finally:
        if server:
            await server.stop_server()

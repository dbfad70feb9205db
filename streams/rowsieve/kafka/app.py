"""The Faust app around a worker: one agent for each source, the service that feeds them, and the web server.

Faust's own Kafka drivers stay switched off. The aiokafka one commits offsets after a failed send and acknowledges an
event whose agent raised, and both are many times slower than batches through a channel.
"""

import asyncio
import errno
import logging
import os
import signal
import socket
from collections.abc import AsyncIterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import faust
from aiohttp.web import BaseSite, SockSite
from faust.app.base import BootStrategy
from faust.web.drivers import aiohttp as web_driver
from mode import Service
from prometheus_client import generate_latest

from rowsieve.config import Web
from rowsieve.core.task import Task
from rowsieve.errors import UsageError
from rowsieve.kafka.metrics import Metrics
from rowsieve.kafka.owned import now_us
from rowsieve.kafka.worker import Worker

log = logging.getLogger("rowsieve.kafka")
logging.getLogger(__name__).setLevel(logging.WARNING)  # Faust's services log each start and stop under this name

_DRAIN_S = 60
_PORTS_TRIED = 100


@dataclass
class Batch:
    """Tasks of one source that have records waiting, and where the agent leaves the outcome."""

    tasks: Sequence[Task]
    outcome: Future[bool] = field(default_factory=Future)


async def sieve(batches: AsyncIterable[Batch]) -> None:
    """The agent. It hands exceptions back, since Faust's supervisor would restart it and skip the batch."""
    async for batch in batches:
        try:
            now = now_us()
            batch.outcome.set_result(sum(task.step(now) for task in batch.tasks) > 0)
        except Exception as error:
            batch.outcome.set_exception(error)


class Pump(Service):
    """Runs the worker, whose consumers and producer block, on a thread of its own."""

    def __init__(self, worker: Worker, channels: dict[str, Any]) -> None:
        super().__init__()
        self._worker = worker
        self._channels = channels

    async def on_start(self) -> None:
        self.finished = asyncio.ensure_future(asyncio.to_thread(self._worker.run, self._dispatch))

    async def on_stop(self) -> None:
        self._worker.stop()
        await asyncio.wait([self.finished])

    def _dispatch(self, source: str, tasks: Sequence[Task]) -> bool:
        batch = Batch(tasks)
        asyncio.run_coroutine_threadsafe(self._channels[source].send(value=batch), self.loop).result()
        return batch.outcome.result()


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


def _serve(app: _App, listener: socket.socket, metrics: Metrics) -> None:
    class Server(web_driver.Web):
        default_blueprints = production_blueprints = debug_blueprints = optional_blueprints = ()

        def _create_site(self) -> BaseSite:
            return SockSite(self._runner, listener)

    app.web = Server(app)

    @app.page("/metrics")
    async def show_metrics(view: Any, _: Any) -> Any:
        return view.bytes(generate_latest(metrics.registry), content_type="text/plain; version=0.0.4")

    @app.page("/live")
    async def live(view: Any, _: Any) -> Any:
        return view.text("live\n") if metrics.live else view.text("stalled\n", status=503)

    @app.page("/ready")
    async def ready(view: Any, _: Any) -> Any:
        return view.text("ready\n") if metrics.ready else view.text("not ready\n", status=503)


def _listen(web: Web) -> socket.socket:
    """Take the first free port, so that several workers can share a host."""
    family = socket.AF_INET6 if ":" in web.host else socket.AF_INET
    for port in range(web.port, min(web.port + _PORTS_TRIED, 65536)):
        try:
            listener = socket.create_server((web.host, port), family=family)
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise UsageError(f"cannot listen on {web.host}:{port}: {error.strerror}. Change `web`.") from None
        else:
            log.info("metrics and health at http://%s:%d", web.host, listener.getsockname()[1])
            return listener
    raise UsageError(f"no port from {web.port} to {port} is free on {web.host}. Change `web.port`.")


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
    app = _App(topology.spec.name, broker="confluent://unused", web_enabled=topology.web.enabled, loop=loop)
    if topology.web.enabled:
        _serve(app, _listen(topology.web), worker.metrics)
    channels = {source: app.channel() for source in topology.spec.sources}
    for source, channel in channels.items():
        app.agent(channel, name=f"sieve.{source}")(sieve)
    pump = Pump(worker, channels)
    await app.start()
    try:
        await pump.start()
        await pump.finished
    finally:
        await pump.stop()  # before the agents stop
        await app.stop()

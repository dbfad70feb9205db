"""Metrics and health, on Faust's web server."""

import asyncio
import errno
import logging
import socket
from typing import Any

import faust
from aiohttp.web import BaseSite, SockSite
from faust.web.drivers import aiohttp as web_driver
from prometheus_client import generate_latest

from rowsieve.config import Web
from rowsieve.errors import UsageError
from rowsieve.kafka.metrics import Metrics

log = logging.getLogger("rowsieve.kafka")
logging.getLogger(__name__).setLevel(logging.WARNING)  # the server logs its clean-up under this name

_PORTS_TRIED = 100


async def start_server(app: faust.App, web: Web, metrics: Metrics) -> web_driver.Web:
    """Serve on the running event loop, which need not be the app's."""
    listener = _listen(web)

    class Server(web_driver.Web):
        def _create_site(self) -> BaseSite:
            return SockSite(self._runner, listener)

    app.web = server = Server(app, loop=asyncio.get_running_loop())

    @app.page("/metrics")
    async def show_metrics(view: Any, _: Any) -> Any:
        return view.bytes(generate_latest(metrics.registry), content_type="text/plain; version=0.0.4")

    @app.page("/live")
    async def live(view: Any, _: Any) -> Any:
        return view.text("live\n") if metrics.live else view.text("stalled\n", status=503)

    @app.page("/ready")
    async def ready(view: Any, _: Any) -> Any:
        return view.text("ready\n") if metrics.ready else view.text("not ready\n", status=503)

    await server.start_server()
    return server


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

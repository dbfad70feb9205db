"""`rowsieve run`."""

import argparse
import asyncio
import gc

from rowsieve.cli import logs
from rowsieve.cli.supervisor import follow_supervisor, supervise
from rowsieve.errors import UsageError


def run(args: argparse.Namespace) -> int:
    gc.set_threshold(100_000)  # imports and batches each make thousands of objects, and leave hardly a cycle
    topology = logs.load_topology(args.topology)
    if unknown := set(args.release) - {view.topic for view in topology.spec.views}:
        raise UsageError(f"--release: {args.topology} has no view {min(unknown)}. Give a view's `to` topic.")
    if args.workers > 1:
        flags = [f"--log-format={args.log_format}", f"--log-level={args.log_level}"]
        flags += ["--until-caught-up"] * args.until_caught_up + ["--accept-gap"] * args.accept_gap
        return supervise(
            ["run", *flags, *(f"--release={v}" for v in args.release), "--", str(args.topology)], args.workers
        )

    follow_supervisor()

    from rowsieve.kafka import memory
    from rowsieve.kafka.app import serve
    from rowsieve.kafka.cluster import Cluster
    from rowsieve.kafka.worker import Options, Worker

    options = Options(args.until_caught_up, args.accept_gap, frozenset(args.release), logs.redact)
    worker = Worker(Cluster(topology), options)
    memory.tune()
    asyncio.run(serve(worker))
    return 0

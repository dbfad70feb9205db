"""Computes views afresh with the worker's own core, and notes the bad records instead of stopping at them."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from rowsieve.audit.inputs import Inputs
from rowsieve.core.plan import SourcePlan
from rowsieve.core.ports import Write
from rowsieve.replay.local import LocalRun

_DEAD_LETTERS = ""  # no view has this name
_NARRATORS = [logging.getLogger(f"rowsieve.core.{name}") for name in ("partition", "repair", "truncate")]


class Fault(NamedTuple):
    source: str
    partition: int
    offset: int  # -1 for a row that was judged again
    key: bytes | None
    views: list[str]
    error: str

    def __str__(self) -> str:
        return f"partition {self.partition}" + f", offset {self.offset}" * (self.offset >= 0) + f": {self.error}"


@contextmanager
def recompute(
    inputs: Inputs,
    now: int,
    with_rows: Collection[str],
    on_write: Callable[[Write], None],
    on_fault: Callable[[Fault], None],
) -> Iterator[LocalRun]:
    """A run for the caller to feed. Every source remembers its members, and those in `with_rows` their rows too."""

    def stateful(source: SourcePlan) -> SourcePlan:
        rows = source.keeps_rows or source.topic in with_rows
        return replace(source, spec=replace(source.spec, state="rows" if rows else "keys"))

    def emit(writes: list[Write]) -> None:
        for write in writes:
            if write[0] == _DEAD_LETTERS:
                on_fault(_fault(write))
            else:
                on_write(write)

    spec = replace(inputs.plan.spec, on_error="dead_letter", dead_letter_topic=_DEAD_LETTERS)
    plan = replace(inputs.plan, spec=spec, sources={name: stateful(s) for name, s in inputs.plan.sources.items()})
    with _quiet(), LocalRun(plan, inputs.schemas, inputs.partitions, now, emit) as run:
        yield run


def _fault(letter: Write) -> Fault:
    cause = {name.removeprefix("rowsieve."): (text or b"").decode(errors="replace") for name, text in letter[5] or ()}
    place = cause["topic"], int(cause["partition"]), int(cause["offset"])
    return Fault(*place, letter[2], cause["views"].split(","), cause["error"])


@contextmanager
def _quiet() -> Iterator[None]:
    """The core would report dead letters and repairs, and here neither is real."""
    for logger in _NARRATORS:
        logger.disabled = True
    try:
        yield
    finally:
        for logger in _NARRATORS:
            logger.disabled = False

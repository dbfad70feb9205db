"""Looks now and then for sources that have come to life, and for topics that are no longer the same."""

import logging
import time
from functools import partial

from rowsieve.core import gaps
from rowsieve.errors import Unavailable
from rowsieve.kafka.cluster import Cluster
from rowsieve.kafka.reading import Reading
from rowsieve.kafka.registry import Registry
from rowsieve.kafka.shift import Setup
from rowsieve.kafka.survey import Survey, survey

log = logging.getLogger(__name__)

_SOURCES_S, _TOPICS_S = 2.0, 10.0


class Watch:
    def __init__(self, cluster: Cluster, setup: Setup, found: Survey, reading: Reading, registry: Registry) -> None:
        self._cluster = cluster
        self._setup = setup
        self._survey = partial(survey, cluster, reading, registry)
        self._awaited = set() if setup.limits else setup.plan.spec.sources.keys() - found.descriptions.keys()
        self._period = _SOURCES_S if self._awaited else _TOPICS_S
        self._due = time.monotonic() + self._period

    def new_plan_needed(self) -> bool:
        if time.monotonic() < self._due:
            return False
        try:
            known = self._setup.host.topics
            current = self._cluster.topics(known)
            for name, info in known.items():
                if name not in current or current[name].id != info.id:
                    log.warning("the topic %s was deleted", name)
                    return True
                if name in self._setup.plan.sources and current[name].partitions != info.partitions:
                    raise gaps.partitions_added(name)
            return bool(self._awaited and self._setup.metrics.ready and self._survey(self._awaited).descriptions)
        except Unavailable:
            return False
        finally:
            self._due = time.monotonic() + self._period

"""Topology files: from text to a checked `Topology`."""

from rowsieve.config.loader import load
from rowsieve.config.model import Topology, Web

__all__ = ["Topology", "Web", "load"]

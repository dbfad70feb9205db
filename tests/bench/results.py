"""build/bench.json, which separately run sections merge into, and the Markdown tables made from it."""

import json
import platform

import psutil

from tests.bench.processes import BUILD

JSON = BUILD / "bench.json"


def load(path=JSON):
    return json.loads(path.read_text()) if path.exists() else {}


def store(*keys, value, path=JSON):
    """Replace the entry at `keys`, and keep all others."""
    results = entry = load(path)
    for key in keys[:-1]:
        entry = entry.setdefault(key, {})
    entry[keys[-1]] = value
    path.write_text(json.dumps(results, indent=2) + "\n")


def machine():
    with open("/proc/cpuinfo") as lines:
        model = next((line.split(":")[1].strip() for line in lines if line.startswith("model name")), "unknown")
    memory = psutil.virtual_memory().total / 2**30
    return f"{psutil.cpu_count()} cores ({model}), {memory:.0f} GiB, Python {platform.python_version()}"


def spread(figure, scale=1.0, digits=1):
    """A summarized figure as "median (least to greatest)"."""
    median, low, high = (f"{figure[part] * scale:,.{digits}f}" for part in ("median", "min", "max"))
    return f"{median} ({low} to {high})" if len(figure["runs"]) > 1 else median


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


THROUGHPUT_HEADER = ["Thousand events per CPU-second", "Thousand events a second", "Peak MiB"]


def throughput_cells(figures):
    return [
        spread(figures["events_per_cpu_second"], 1e-3),
        spread(figures["events_per_second"], 1e-3),
        f"{figures['peak_mib']['max']:,.0f}",
    ]

"""Drive PostgreSQL, Debezium, three workers and a sink through seeded faults, and judge every view.

It restarts the stack's broker and Kafka Connect. The seed fixes the faults and the changes, but not their timing.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from tests.chaos.faults import BY_NAME
from tests.chaos.run import run
from tests.chaos.scene import Crash, Violation
from tests.support.addresses import missing


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos", description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--broken", action="store_true", help="run with at_least_once, which must fail")
    parser.add_argument("--only", choices=BY_NAME, help="repeat one kind of fault")
    args = parser.parse_args()
    if args.faults < 1:
        parser.error("--faults must be at least 1")
    if message := missing("kafka", "postgres", "connect"):
        parser.error(message)

    folder = Path(tempfile.mkdtemp(prefix="rowsieve-chaos-"))
    print(f"seed {args.seed}; topologies, logs and state are in {folder}, which stays if the run fails")
    try:
        figures = run(folder, args.faults, args.seed, args.broken, args.only)
    except (Violation, Crash, AssertionError) as error:
        print(f"FAILED ({type(error).__name__}): {error}")
        return 1
    shutil.rmtree(folder)
    for name, value in figures.items():
        print(f"{name}: {value}")
    print("PASSED: every view and the sink's table equal PostgreSQL's answer, and the stream was sound")
    return 0


if __name__ == "__main__":
    sys.exit(main())

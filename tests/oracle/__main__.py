"""Compares many generated conditions with PostgreSQL: python -m tests.oracle [--conditions N] [--seed N]."""

import argparse
import sys

from tests.oracle.comparison import compare
from tests.oracle.database import scratch_database
from tests.support.addresses import postgres_url


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conditions", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0, help="of the first 50 conditions; each next 50 take the next")
    parser.add_argument("--database", default=postgres_url())
    options = parser.parse_args()

    def progress(outcome):
        if outcome.counts["conditions"] % 5000 == 0:
            print(
                f"{outcome.counts['conditions']} conditions, {len(outcome.disagreements)} disagreements",
                file=sys.stderr,
            )

    with scratch_database(options.database) as database:
        outcome = compare(database, options.conditions, options.seed, progress)
    print(*outcome.disagreements, sep="\n")
    for name, count in sorted(outcome.counts.items()):
        print(f"{count:>9,}  {name}")
    print(f"{len(outcome.disagreements):>9,}  disagreements")
    return 1 if outcome.disagreements else 0


if __name__ == "__main__":
    sys.exit(main())

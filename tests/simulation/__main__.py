"""Runs many seeds on every core: python -m tests.simulation --seeds 10000

A single seed also prints its log.
"""

import argparse
import sys
from collections import Counter
from functools import partial
from multiprocessing import Pool

from noema_app.garbage_collection import reduce_gc_frequency
from tests.simulation.running import tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=10_000)
    parser.add_argument("--processes", type=int)
    parser.add_argument("--most-failures", type=int, default=10)
    asked, totals = parser.parse_args(), Counter()
    reduce_gc_frequency()
    with Pool(asked.processes) as pool:
        seeds = range(asked.first, asked.first + asked.seeds)
        for done, (counts, failure) in enumerate(
            pool.imap(partial(tally, show=asked.seeds == 1), seeds), 1
        ):
            totals += counts
            if failure:
                print(failure, flush=True)
            elif not done % 500:
                print(dict(totals), file=sys.stderr)
            if totals["failed"] >= asked.most_failures:
                break
    print(dict(totals))
    return bool(totals["failed"])


if __name__ == "__main__":
    sys.exit(main())

"""Kills and freezes real processes at random under load: python -m tests.chaos --kills 200"""

import argparse
import shutil
import sys
from pathlib import Path
from random import Random, randrange
from tempfile import mkdtemp

from tests.chaos.running import chaos


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--actions", type=int, default=5000)
    parser.add_argument("--seed", type=int, default=randrange(10**6))
    asked, folder = parser.parse_args(), Path(mkdtemp(prefix="noema-chaos-"))
    print(f"seed {asked.seed}; the logs stay in {folder} if it fails", file=sys.stderr)
    print(chaos(folder, Random(asked.seed), asked.kills, asked.actions))
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()

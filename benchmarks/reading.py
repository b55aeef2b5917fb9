"""Whether the reader's processor time stays linear in the length of texts that are made to be slow.

Run it from the repository's root: python -m benchmarks.reading
"""

import sys
import time
import timeit

from noema_perception.decider.reading import read

SHORT, LONG = 8192, 65_536
# Linear work gives 1, and quadratic work 8.
MOST_GROWTH = 2.5
PIECES = (
    *("x", "x ", " ", "\n", ".", '"', "(", "`", "```\n", "> ", "* ", "a-", "a.", "a'", "@a ", "1,"),
    *("\u0301\u0323", "\U0001f525", "http://a/", "the ", "not ", "if ", "a and ", "a, ", "a of "),
    *("Mira said ", "I think that ", "a is up. ", "a is up because ", "fix it. ", "why? "),
)


def seconds_a_byte(piece, size):
    # The reader would be spared the work of a text that it has seen.
    texts = (f"a{number}" + piece * (size // len(piece.encode())) for number in range(3))
    runs = timeit.repeat(
        lambda: read(next(texts), "sam"), timer=time.process_time, number=1, repeat=3
    )
    return min(runs) / size


def main():
    growths = []
    for piece in PIECES:
        short, long = (seconds_a_byte(piece, size) for size in (SHORT, LONG))
        growths.append(long / short)
        print(
            f"{piece!a:24} {long * LONG:6.3f} s for 64 KiB, {growths[-1]:4.1f} times 8 KiB's a byte"
        )
    return max(growths) > MOST_GROWTH


if __name__ == "__main__":
    sys.exit(main())

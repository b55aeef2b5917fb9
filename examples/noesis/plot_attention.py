"""Draws φ and its entropy as a session stays on one topic and then roams. Needs no key."""

import argparse
from pathlib import Path

from noesis import PRISMBridge
from noesis.core.attention import EXPLORE_ABOVE_MI

ONE_TOPIC = [
    "The replica lags because the replica's disk is slow.",
    "Replica lag grows whenever the disk is busy; the lag follows the disk.",
    "A faster disk for the replica would cut the lag.",
]
MANY_TOPICS = [
    "The certificate expires on Friday unless renewal succeeds.",
    "Queue consumers stalled after the broker upgrade.",
    "Search indexing skips documents with empty titles.",
    "Billing exports round currency amounts twice.",
    "Mobile clients cache stale feature flags.",
    "Nightly backups overlap the vacuum window.",
    "Login emails bounce from a misconfigured relay.",
    "Image thumbnails exhaust worker memory.",
]
TURNS_EACH = 40
LEFT, CELL_WIDTH, CELL_HEIGHT, MAP_TOP, AXIS, PIXELS_PER_NAT = 60, 9, 4, 50, 510, 40


def label(x, y, words):
    return f'<text x="{x}" y="{y}">{words}</text>'


def heat_map(vectors):
    yield label(LEFT, 22, "φ: a row for each channel, blue above zero and orange below")
    for turn, vector in enumerate(vectors):
        for channel, value in enumerate(vector):
            yield (
                f'<rect x="{LEFT + turn * CELL_WIDTH}" y="{MAP_TOP + channel * CELL_HEIGHT}" '
                f'width="{CELL_WIDTH}" height="{CELL_HEIGHT}" '
                f'fill="{"#1f5fa8" if value > 0 else "#d9660b"}" '
                f'opacity="{min(1, 2.5 * abs(value)):.2f}"/>'
            )
    yield label(LEFT, MAP_TOP - 6, "one topic")
    yield label(LEFT + (TURNS_EACH + 1) * CELL_WIDTH, MAP_TOP - 6, "many topics")


def entropy_line(entropies):
    yield label(
        LEFT, 336, f"MI in nats, by turn: above {EXPLORE_ABOVE_MI} the advice is to explore"
    )
    for level in (0, 1, 2, EXPLORE_ABOVE_MI, 3, 4):
        y = AXIS - level * PIXELS_PER_NAT
        style = 'stroke="#555" stroke-dasharray="4"' if level % 1 else 'stroke="#ddd"'
        yield f'<path d="M{LEFT} {y}h{len(entropies) * CELL_WIDTH}" {style}/>'
        yield label(LEFT - 30, y + 4, level)
    for turn in range(0, len(entropies), 10):
        yield label(LEFT + turn * CELL_WIDTH, AXIS + 18, turn)
    points = " ".join(
        f"{LEFT + (turn + 0.5) * CELL_WIDTH},{AXIS - mi * PIXELS_PER_NAT:.1f}"
        for turn, mi in enumerate(entropies)
    )
    yield f'<polyline points="{points}" fill="none" stroke="#1f5fa8" stroke-width="2"/>'


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("output", nargs="?", type=Path, default=Path("attention.svg"))
output = parser.parse_args().output

bridge = PRISMBridge()
vectors = [bridge.seed_attention_vector()]
for texts in (ONE_TOPIC, MANY_TOPICS):
    for turn in range(TURNS_EACH):
        vectors.append(bridge.integrate(vectors[-1], texts[turn % len(texts)]))
entropies = [bridge.attention_mi(vector) for vector in vectors]

shapes = "\n".join([*heat_map(vectors), *entropy_line(entropies)])
output.write_text(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 820 545" font-family="sans-serif" '
    f'font-size="13"><rect width="820" height="545" fill="white"/>\n{shapes}\n</svg>\n',
    encoding="utf-8",
)
print(f"MI at the seed: {entropies[0]:.2f}")
print(f"MI after one topic: {entropies[TURNS_EACH]:.2f}")
print(f"MI after many topics: {entropies[-1]:.2f}")
print(f"Wrote {output}")

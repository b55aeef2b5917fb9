import tomllib
from pathlib import Path
from statistics import mean

import pytest

from noema_cognition.meaning.classifier import NONE, examples, plain
from noema_cognition.meaning.matcher import masked
from tests.support.meaning import label_by_meaning

HELD_OUT = tomllib.loads((Path(__file__).parent / "held_out_questions.toml").read_text())
WORDINGS = [(each, label) for label, wordings in HELD_OUT.items() for each in wordings]


@pytest.mark.slow
def test_wordings_that_it_was_not_built_from_are_matched_by_meaning():
    unseen = [(each, label) for each, label in WORDINGS if plain(each) not in examples().labels]
    found = [(label_by_meaning(each), label) for each, label in unseen]

    assert len(unseen) > 0.95 * len(WORDINGS)
    assert mean(got == label for got, label in found if label != NONE) >= 0.8
    assert mean(not got.startswith("ask_") for got, label in found if label == NONE) >= 0.8


def test_names_are_masked_and_ordinary_words_are_not():
    known = {"ledger db": "ledger-db", "restart": "restart"}
    assert masked("Did the restart of Ledger DB clear DiskFull on mail-out?", known) == (
        "did the restart of x clear x on x",
        ("ledger-db", "diskfull", "mail-out"),
    )

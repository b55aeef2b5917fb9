import tomllib
from pathlib import Path
from statistics import mean

import pytest

from noema_cognition.meaning.classifier import NONE, examples, plain
from noema_cognition.meaning.matcher import masked
from tests.support.meaning import label_by_meaning


@pytest.mark.slow
@pytest.mark.parametrize("name", ["held_out_questions.toml", "other_wordings.toml"])
def test_wordings_that_it_was_not_built_from_are_matched_by_meaning(name):
    held_out = tomllib.loads((Path(__file__).parent / name).read_text())
    wordings = [(each, label) for label in held_out for each in held_out[label]]
    unseen = [(each, label) for each, label in wordings if plain(each) not in examples().labels]
    found = [(label_by_meaning(each), label) for each, label in unseen]

    assert len(unseen) > 0.95 * len(wordings)
    assert mean(got == label for got, label in found if label != NONE) >= 0.8
    assert mean(not got.startswith("ask_") for got, label in found if label == NONE) >= 0.8


def test_names_are_masked_and_ordinary_words_are_not():
    known = {"ledger db": "ledger-db", "restart": "restart"}
    assert masked("Did the restart of Ledger DB clear DiskFull on mail-out?", known) == (
        "did the restart of x clear x on x",
        ("ledger-db", "diskfull", "mail-out"),
    )

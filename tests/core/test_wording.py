"""What Noema says is in plain, correct English."""

import re
from pathlib import Path

import pytest
from pydantic import ValidationError

from noema_core.base.english import counted, definite, with_article
from noema_core.base.errors import explain
from noema_core.domain.authority.policy import Rule
from noema_core.domain.definition.mind_file import MindFile
from noema_core.events.intentions import FormationDecided

EVENTS = Path(__file__).parents[2] / "libs" / "noema_core" / "events"
ALLOWING = {"effect": "ALLOW"}
FREEZE = {"name": "freeze", "polarity": "refrain", "subject": "db"}


@pytest.mark.parametrize(
    ("file", "said"),
    [
        (
            {"mind": "My Shop"},
            "mind: use only lower-case letters, digits and hyphens (at most 63), "
            "starting with lower-case letters or digits",
        ),
        ({"policies": "none"}, "policies: it must be a list, such as [a, b]"),
        ({"policies": [ALLOWING, {}]}, "policies, item 2, effect: it is missing"),
        ({"policies": ["x"]}, "policies, item 1: it must be a mapping, such as {name: value}"),
        (
            {"policies": [{"effect": "maybe"}]},
            "policies, item 1, effect: it must be ALLOW, ASK or DENY",
        ),
        (
            {"policies": [ALLOWING | {"target": ""}]},
            "policies, item 1, target: it must not be empty",
        ),
        (
            {"policies": [ALLOWING | {"final": "very"}]},
            "policies, item 1, final: it must be true or false",
        ),
        ({"display_name": "x" * 201}, "display_name: it may have at most 200 characters"),
        (
            {"personality": {"values": {"caution": 2}}},
            "personality.values.caution: it must be at most 1",
        ),
        (
            {"commitments": [FREEZE | {"expires_at": "2030-01-07T09:00"}]},
            "commitments, item 1, expires_at: it needs a time zone, as in 2030-01-07T09:00Z",
        ),
        (
            {"commitments": [FREEZE | {"expires_at": "Monday"}]},
            "commitments, item 1, expires_at: it must be a date and time, such as "
            "2030-01-07T09:00Z",
        ),
    ],
)
def test_a_mistake_is_named_in_the_writers_terms(file, said):
    with pytest.raises(ValidationError) as raised:
        MindFile.model_validate(file)

    assert explain(raised.value.errors()) == said


def test_plurals_and_articles():
    assert [counted(n, "memory") for n in (0, 1)] == ["0 memories", "1 memory"]
    assert [counted(1200, "day"), counted(2, "alert is", "alerts are")] == [
        "1,200 days",
        "2 alerts are",
    ]
    for phrase in ("an observation", "a claim", "an hour", "a user", "an unknown outcome"):
        assert with_article(phrase.partition(" ")[2]) == phrase
    assert definite("the mind's own caution") == definite("mind's own caution")


def test_no_events_summary_puts_a_fixed_plural_or_article_beside_a_value():
    careless = re.compile(r"\{len\([^{}]*\)} [a-z]+s\b|\b[Aa]n? \{self")
    found = {
        (file.name, each)
        for file in EVENTS.glob("*.py")
        for each in careless.findall(file.read_text())
    }

    # Each of these is said only of two or more.
    assert found <= {
        ("investigations.py", "{len(self.suspects)} subjects"),
        ("proposals.py", "{len(self.grounds)} times"),
    }


def test_a_decision_and_a_rule_are_said_in_full():
    formed = FormationDecided(want_id="w", outcome="formed", score=1, terms={}, reason="it may")
    nightly = Rule(effect="ALLOW", hours="22-06", timezone="Europe/Berlin")

    assert formed.summary() == "Decided to act (score 1.00): it may"
    assert str(nightly) == "global rule: ALLOW * on * (22-06 Europe/Berlin)"

import pytest

from noema_perception.decider.reading import read


def mentions(text):
    return {m.name: m.kind for m in read(text, "Sam").mentions}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Mira rebooted db-1.eu.example.org", {"Mira": "person", "db-1.eu.example.org": "host"}),
        ("Okonkwo said checkout is down", {"Okonkwo": "person", "checkout": "service"}),
        ("ask @tariq about payments-api", {"tariq": "person", "payments-api": "service"}),
        ("we met Dr. Adeyemi at Acme Corp", {"Adeyemi": "person", "Acme Corp": "name"}),
        ("ping 10.0.0.7", {"10.0.0.7": "host"}),
    ],
)
def test_a_name_has_a_kind(text, expected):
    assert mentions(text) == expected


def test_a_name_is_listed_once_and_the_speaker_never():
    assert mentions("Mira paged Sam. Then MIRA paged sam again.") == {"Mira": "person"}


def test_a_capital_at_the_start_of_a_sentence_makes_no_name():
    assert mentions("Latency is high. Bananas are yellow. Restart it on Monday. Thanks!") == {}

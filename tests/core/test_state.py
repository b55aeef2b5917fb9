import random

import pytest

from noema_app.wiring import folding_services
from noema_core.api.models import RESOURCES
from noema_core.base.values import Value
from noema_core.decider.memo import MOST_RESULTS, Memo
from noema_core.decider.records import Journal, Record, Table
from noema_core.domain.definition.configuration import Configuration

LABELS = (None, "a", "b", "c")


class Note(Record):
    label: str | None
    others: tuple[str | None, ...]
    open: bool

    @property
    def live(self):
        return self.open

    @property
    def key(self):
        return self.label

    @property
    def tags(self):
        return self.others


def change_at_random(table, journal, pick):
    journal.seq, id = pick.randrange(4), str(pick.randrange(8))
    if pick.random() < 0.2:
        table.remove(id)
    else:
        others = tuple(pick.choices(LABELS, k=pick.randrange(3)))
        table.put(Note(id=id, label=pick.choice(LABELS), others=others, open=pick.random() < 0.9))


def test_a_table_finds_what_a_scan_would_and_takes_back_what_was_tentative():
    pick, journal = random.Random(0), Journal()
    table = Table(journal, "note", Note)
    for _ in range(300):
        change_at_random(table, journal, pick)
        notes = list(table)
        with journal.tentative():
            change_at_random(table, journal, pick)
            with journal.tentative():
                change_at_random(table, journal, pick)
        assert list(table) == notes
        for label in LABELS:
            scanned = [note for note in notes if label and label in (note.key, *note.tags)]
            assert table.find(label) == scanned
            assert table.first(label) == next(iter(scanned), None)
            assert table.count(label) == len(scanned)
        assert table.keys_in_use() == [label for label in LABELS if table.count(label)]


def test_a_memo_reuses_a_result_only_for_the_same_objects_and_is_bounded():
    calls, memo, first = [], Memo(pending=()), [1]

    def shown(numbers):
        calls.append(numbers)
        return str(numbers)

    assert [memo.call("a", shown, each) for each in (first, first)] == ["[1]", "[1]"]
    assert len(calls) == 1
    assert memo.call("a", shown, [True]) == "[True]"
    memo.call("a", shown, first)
    for number in range(MOST_RESULTS):
        memo.call(str(number), shown, first)
    calls.clear()
    memo.call("a", shown, first)
    assert calls == [first]


def test_a_changed_copy_is_the_one_that_pydantic_would_make():
    original = Configuration(dreaming=True)
    ours, theirs = original.but(plan_budget=3), original.model_copy(update={"plan_budget": 3})
    assert ours == theirs
    assert ours.model_dump(exclude_unset=True) == {"dreaming": True, "plan_budget": 3}
    assert original.model_dump(exclude_unset=True) == {"dreaming": True}
    with pytest.raises(AttributeError, match="no_such_field"):
        _ = ours.no_such_field


def test_no_value_has_what_a_copy_would_lose():
    assert folding_services()
    models = Value.__subclasses__()
    for model in models:
        models += model.__subclasses__()
        assert not model.__private_attributes__, model
        assert model.model_config.get("extra") != "allow", model


def test_a_record_is_live_in_each_status_that_its_list_takes_as_live():
    tables = {each.name: each.decider.new_state("").tables for each in folding_services()}
    for resource in RESOURCES.values():
        for status in resource.live_statuses:
            model = tables[resource.service][resource.kind].model
            assert model.model_construct(status=status).live, (resource.name, status)


def test_a_record_that_is_put_again_as_the_latest_is_evicted_last():
    journal = Journal()
    table = Table(journal, "plain", Record)
    for seq, id in enumerate("abac"):
        journal.seq = seq
        table.put_latest(Record(id=id), 2)

    assert [each.id for each in table] == ["a", "c"]

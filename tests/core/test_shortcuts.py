"""The work that the loop saves itself. The simulation checks that none of it changes a result."""

from collections import Counter

from noema_core.decider.records import Journal, Record, Table
from noema_core.events.approvals import ApprovalExpired
from noema_core.events.minds import MindPaused
from noema_core.log.commit import Message
from noema_core.runtime.written import Written
from noema_policy.decider import DECIDER as POLICY
from tests.support.deciding import Scene
from tests.support.minds import MIND, OPERATOR, UNATTENDED, in_memory
from tests.support.shortcuts import checked_shortcuts


def tried(journal, table, first_seq):
    with journal.tentative(first_seq) as trial:
        journal.seq = first_seq + 1
        table.put(Record(id="new"))
        table.put(Record(id="old"))
        table.put(Record(id="passing"))
        table.remove("passing")
    return trial


def with_an_old_row():
    journal = Journal()
    table, journal.seq = Table(journal, "note", Record), 1000
    table.put(Record(id="old"))
    return journal, table


def test_a_trial_is_applied_at_the_place_that_the_log_gave_it():
    journal, table = with_an_old_row()
    trial = tried(journal, table, 2000)
    assert "new" not in table

    assert journal.apply(trial, 7000)

    stored = {id: row.seq for (_, id), row in journal.take_changes().items()}
    assert stored == {each.id: table.row(each.id).seq for each in table}
    assert stored == {"old": 1000, "new": 7001}


def test_a_trial_is_not_applied_to_a_state_that_has_changed():
    journal, table = with_an_old_row()
    trial = tried(journal, table, 2000)
    table.remove("old")

    assert not journal.apply(trial, 2000)
    assert not table


def test_a_trial_that_kept_its_position_is_applied_only_there():
    journal, table = with_an_old_row()
    with journal.tentative(2000) as trial:
        table.put(Record(id=str(journal.kept_position(2000))))

    assert not journal.apply(trial, 3000)
    assert journal.apply(trial, 2000)


def test_only_the_same_bytes_on_the_same_subject_are_taken_for_a_decision():
    events = Scene(POLICY).given(MindPaused(by=OPERATOR)).events

    def taken(data, service):
        written = Written()
        written.add("attempt", b"sent", events, 1)
        return written.take(Message(5, "", "attempt", data), MIND, service)

    assert taken(b"other", "gateway") is taken(b"sent", "policy") is None
    assert [event.seq for event in taken(b"sent", "gateway").events] == [5000]


@in_memory
async def test_an_incident_takes_each_shortcut(minds):
    await minds.configure(**UNATTENDED)
    with checked_shortcuts() as taken:
        await minds.alert()

    assert Counter(taken).keys() == {"not decoding", "not folding", "not deciding", "not examining"}


@in_memory
async def test_a_service_whose_records_do_not_change_makes_no_decision(minds, monkeypatch):
    await minds.configure(**UNATTENDED)
    with monkeypatch.context() as broken:
        broken.setattr(minds.routers["snapshot"].loop.decider, "decide", None)
        await minds.alert()

    assert not minds.quarantined(MIND)
    assert await minds.items("events", type="commitment_fulfilled")


@in_memory
async def test_a_timer_that_falls_due_during_an_append_is_not_lost(minds):
    await minds.configure()
    append = minds.log.append

    async def slow(mind, service, *rest):
        if service == "policy":
            minds.log.append = append
            await minds.wait("61m")
        return await append(mind, service, *rest)

    minds.log.append = slow
    await minds.invoke("service.restart", service="atlas-worker")
    await minds.wait("62m")

    assert len(await minds.events(ApprovalExpired)) == 1

"""What a redaction takes, what it leaves, and what it stops."""

import asyncio
import hashlib
from collections import Counter

import pytest

from noema_core.base.names import FOLDING_SERVICES
from noema_core.events.entities import EntityCorrected
from noema_core.events.history import ContentRedacted
from noema_core.events.minds import Caller, MindConfigured, MindResumed
from noema_core.events.perception import ObservationReceived
from tests.support.histories import crash
from tests.support.minds import (
    MIND,
    OPERATOR,
    UNATTENDED,
    WORKER,
    alerted,
    atlas,
    configured,
    in_memory,
    running_minds,
    said,
    virtually,
)
from tests.support.models import citing, with_a_model
from tests.support.pasts import fork, places_of, redact, redaction
from tests.support.replaying import replayed


async def texts(minds, mind=MIND):
    return [each.text for each in await minds.payloads(ObservationReceived, mind)]


@in_memory
async def test_one_persons_words_go_and_others_in_the_same_commit_remain(minds):
    await minds.configure()
    await minds.tell(said("Checkout uses zebrafish.", "Ann"), said("Billing is slow.", "Bo"))
    before = await minds.items("beliefs")

    done = await redact(minds, actor="ann ")

    assert await texts(minds) == ["[redacted]", "Billing is slow."]
    assert await places_of(minds, "zebrafish") == await places_of(minds, '"ann"') == set()
    erased, kept = await minds.items("beliefs")
    assert kept == before[1]
    assert erased["proposition"] == "[redacted]"
    for field in ("id", "score", "status", "created_at", "evidence"):
        assert erased[field] == before[0][field]
    assert (done["reason"], done["by"], len(done["hashes"])) == ("asked for", "Dana Operator", 1)
    assert "Bo" in (await minds.say("Is billing slow?"))["text"]


@in_memory
async def test_what_a_person_sent_under_another_name_goes_too(minds):
    await minds.configure()
    quokka = Caller(id="relay", name="Quokka", role="operator")
    relayed = said("Checkout uses zebrafish.", "Bo").but(by=quokka)
    await minds.tell(relayed, said("Billing is slow.", "Bo"))

    await redact(minds, actor="quokka")

    assert await texts(minds) == ["[redacted]", "Billing is slow."]
    assert await places_of(minds, "quokka") == await places_of(minds, "zebrafish") == set()


@in_memory
async def test_a_name_stays_while_someone_elses_words_hold_it(minds):
    await minds.configure()
    [first] = await minds.tell(said("db-1 is down. db-2 is down.", "Ann"))
    await minds.say("db-1 is slow.", "Bo")

    await redact(minds, target_id=first)

    names = Counter(each["name"] for each in await minds.items("entities"))
    assert names == {"[redacted]": 2, "db-1": 1, "Bo": 1}


@pytest.mark.parametrize("order", [("Ann", "Bo", "Cy"), ("Cy", "Bo", "Ann")])
@in_memory
async def test_a_name_goes_with_the_last_words_that_held_it(minds, order):
    await minds.configure()
    for actor in ("Ann", "Bo", "Cy"):
        await minds.tell(said("zebrafish-1 is down.", actor))

    for actor in order[:-1]:
        await redact(minds, actor=actor)
        assert await minds.items("entities", name="zebrafish-1")
    await redact(minds, actor=order[-1])

    assert await places_of(minds, "zebrafish") == set()


@pytest.mark.lengthy
@pytest.mark.parametrize(
    ("term", "text", "taken"),
    [
        ("ann", "We are planning a move.", False),
        ("ann", "It is ANN\u2019s turn.", True),
        ("Ann  Lee", "Ask ann\nlee about it.", True),
        ("o'neil", "Ask O\u2019Neil.", True),
        ("Jose\u0301", "Ask Jos\u00e9.", True),
        ("\u7530\u4e2d", "\u660e\u65e5\u7530\u4e2d\u3055\u3093\u304c\u6765\u308b", True),
        ("a.c", "Ask abc.", False),
        ("jo", "Ask Jo\u00e3o.", False),
        ("Jos\u00e9", "Ask Jos\u00e9phine.", False),
        ("\u042f\u043d", "\u042f\u043d\u0432\u0430\u0440\u044c", False),
        ("ann", "\u660e\u65e5Ann\u3055\u3093", True),
        ("annika", "Ask An\u00adnika.", True),
        ("Jos\u00e9", 'It gave {"note": "Ask\\nJos\\u00e9"}', True),
        ("ann@example.com", "See /users?q=to%20ann%40example.com", True),
        ("o'neil", "Ask O&#39;Neil.", True),
        pytest.param("ann", "It gave &#" + "1" * 5000, False, id="a long number"),
        ("ann@example.com", "Write to <ann@example.com>.", True),
    ],
)
@in_memory
async def test_a_term_is_whole_words_however_they_were_typed(minds, term, text, taken):
    await minds.configure()
    await minds.say(text, "Bo")
    await redact(minds, term=term)
    assert await texts(minds) == ["[redacted]" if taken else text]


@in_memory
async def test_the_request_itself_is_erased_and_so_is_a_reason_that_holds_the_term(minds):
    await minds.configure()
    await minds.tell(redaction("zebrafish must go", term="zebrafish"))
    await minds.wait("2s")
    assert await places_of(minds, "zebrafish") == set()


@in_memory
async def test_two_redactions_at_once_both_finish(minds):
    await minds.configure()
    await minds.tell(said("Checkout uses zebrafish.", "Bo"), said("Billing uses okapi.", "Bo"))
    await minds.tell(redaction(term="zebrafish"), redaction(term="okapi"))
    await minds.wait("5s")
    assert await minds.statuses("redactions") == ["completed"] * 2
    assert await texts(minds) == ["[redacted]"] * 2


@in_memory
async def test_a_redaction_leaves_the_aim_of_one_that_waits_behind_it(minds):
    await minds.configure()
    await minds.say("Checkout uses okapi.", "Bo")
    await minds.tell(redaction(actor="Dana Operator"), redaction(term="okapi"))
    await minds.wait("5s")
    assert await places_of(minds, "okapi") == set()


@in_memory
async def test_an_entity_goes_under_all_its_names(minds):
    await minds.configure()
    for text in ("db-1 is down.", "db-9 is slow.", "db-2 is up."):
        await minds.say(text, "Bo")
    one, other = [(await minds.only("entities", name=n))["id"] for n in ("db-1", "db-9")]
    await minds.tell(EntityCorrected(entity_id=other, into_id=one, by=OPERATOR))

    await redact(minds, entity=one)

    assert await texts(minds) == ["[redacted]", "[redacted]", "db-2 is up."]


@in_memory
async def test_what_it_cannot_reach_is_reported(minds):
    await minds.configure(personality={"identity": "I watch over zebrafish."})
    await minds.alert(team="zebrafish")

    done = await redact(minds, term="zebrafish")

    because = {each["type"]: each["because"] for each in done["untouched"]}
    assert "present definition" in because["mind_configured"]
    assert "operational name" in because["observation_received"]

    await minds.configure()
    again = await redact(minds, term="watch over zebrafish")
    assert (again["untouched"], await places_of(minds, "watch over")) == ([], set())


@pytest.mark.lengthy
@pytest.mark.parametrize("aim", ["actor", "target_id"])
@pytest.mark.parametrize("text", ["Restart zebrafish.", "Don't restart zebrafish."])
@in_memory
async def test_words_that_became_an_operational_name_are_reported(minds, aim, text):
    await minds.configure()
    await minds.alert()
    [id] = await minds.tell(said(text, "Ann", trust="operator"))

    done = await redact(minds, **{aim: "Ann" if aim == "actor" else id})

    holding = {e.id for e in await minds.events() if "zebrafish" in e.payload.model_dump_json()}
    assert {each["id"] for each in done["untouched"]} == holding != set()


@in_memory
async def test_the_labels_that_a_source_sent_are_reported(minds):
    await minds.configure()
    [id] = await minds.tell(alert := alerted())
    done = await redact(minds, actor=alert.actor)
    assert id in [each["id"] for each in done["untouched"]]


@in_memory
async def test_the_salt_of_its_hash_is_in_the_ledger_alone(minds):
    await minds.configure()
    await minds.say("The pin is 4711.", "Ann")

    done = await redact(minds, actor="Ann")

    [erasure] = await minds.keys.ledger()
    assert await places_of(minds, erasure.salt) == set()
    assert done["hashes"] == {hashlib.sha256(erasure.salt.encode()).hexdigest(): erasure.hash}


@in_memory
async def test_a_fork_from_under_an_erased_definition_acts_once_a_file_is_applied(minds):
    await minds.configure()
    before = len(minds.log.messages)
    eve = Caller(id="eve", name="Eve", role="operator")
    await minds.tell(MindConfigured(definition=atlas(display_name="New"), by=eve))
    await redact(minds, actor="Dana Operator")

    await fork(minds, "old", through=before)
    await minds.alert(mind="old")

    [begun_with] = (await minds.payloads(MindConfigured, "old"))[-1].definition.responsibilities
    assert begun_with.runbook[0].parameters == {}
    assert "${subject}" in str(await minds.items("commitments", "old", status="active"))
    assert await minds.items("approvals", "old") == []

    await minds.alert("resolved", mind="old")
    await minds.tell(configured("old"), mind="old")
    await minds.wait("1h")
    await minds.alert(mind="old")
    assert [each["target"] for each in await minds.items("approvals", "old")] == [WORKER]


@in_memory
async def test_redacting_an_operator_leaves_the_commitments_that_they_set(minds):
    await minds.configure()
    await redact(minds, actor="Dana Operator")
    await minds.alert()
    assert (await minds.only("approvals"))["parameters"] == {"service": WORKER}


@in_memory
async def test_an_approval_and_an_intention_that_rested_on_it_are_withdrawn(minds):
    await minds.configure()
    alert = alerted()
    await minds.tell(alert.but(alert=alert.alert.but(annotations={"summary": "zebrafish"})))

    await redact(minds, term="zebrafish")

    assert await minds.statuses("approvals") == ["withdrawn"]
    assert set(await minds.statuses("intentions")) == {"abandoned"}
    assert (await minds.statuses("incidents"), minds.workers.restarts) == (["escalated"], {})
    await minds.alert("resolved")
    assert await minds.statuses("incidents") == ["resolved"]
    await minds.wait("1h")
    await minds.alert()
    assert await minds.statuses("approvals") == ["withdrawn", "pending"]


@in_memory
async def test_an_action_that_is_authorised_and_has_not_started_never_does(minds):
    await minds.configure(**UNATTENDED)
    await minds.pause()
    id = await minds.invoke("service.restart", service=WORKER)

    await redact(minds, target_id=id)
    await minds.resume()

    assert minds.workers.restarts == {}


@in_memory
async def test_an_action_under_way_is_recorded_and_not_repeated(minds):
    minds.workers.restart_takes_s = 20
    await minds.configure(**UNATTENDED)
    id = await minds.invoke("service.restart", service=WORKER)

    await redact(minds, target_id=id)
    await minds.wait("10m")

    assert (await minds.statuses("executions"), minds.workers.restarts) == (
        ["executed"],
        {WORKER: 1},
    )


@with_a_model
async def test_a_model_call_under_way_does_not_bring_the_words_back(minds, model):
    await minds.configure(models={"respond": "slow"})
    await minds.say("Checkout uses zebrafish.", "Ann")
    model.takes_s = 30
    model.script(citing("It uses zebrafish."))
    await minds.say("What does checkout use?", "Bo")

    await redact(minds, actor="Ann")
    await minds.wait("5m")

    assert await places_of(minds, "zebrafish") == set()


@in_memory
async def test_it_waits_for_a_service_that_is_away_and_takes_what_that_then_derives(minds):
    await minds.configure()
    await minds.crash("cognition")
    await minds.tell(said("Checkout uses zebrafish.", "Ann"), redaction(actor="Ann"))
    await minds.wait("1m")
    assert await minds.statuses("redactions") == ["running"]
    assert (await minds.only("rounds"))["waiting_for"] == ["cognition"]

    minds.start("cognition")
    await minds.wait("5s")

    assert await minds.statuses("redactions") == ["completed"]
    assert await places_of(minds, "zebrafish") == set()


@pytest.mark.parametrize(("service", "breaks"), [("cognition", "decide"), ("snapshot", "fold")])
@in_memory
async def test_a_quarantined_fork_holds_up_no_later_redaction(minds, monkeypatch, service, breaks):
    await minds.configure()
    await minds.tell(said("Checkout uses zebrafish.", "Ann"), said("Billing uses okapi.", "Bo"))
    await fork(minds, "copy")
    decider = minds.routers[service].loop.decider
    sound = getattr(decider, breaks)

    def faulty(state, *given):
        if state.mind == "copy" and (breaks == "decide" or given[0].holds(MindResumed)):
            raise RuntimeError("a bug")
        return sound(state, *given)

    with monkeypatch.context() as broken:
        broken.setattr(decider, breaks, faulty)
        await minds.send("copy", MindResumed(by=OPERATOR))
        for term in ("zebrafish", "okapi"):
            await minds.send(MIND, redaction(term=term))
            await asyncio.sleep(60)

        assert await texts(minds) == ["[redacted]"] * 2
        waiting = [(r["waiting_for"], r["waiting_in"]) for r in await minds.items("redactions")]
        assert waiting == [([service], ["copy"])] * 2
        assert len(await minds.payloads(ContentRedacted, "copy")) <= 4

    await minds.send("copy", MindResumed(by=OPERATOR))
    await asyncio.sleep(30)

    assert await minds.statuses("redactions") == ["completed"] * 2
    assert await places_of(minds, "zebrafish") == await places_of(minds, "okapi") == set()


@pytest.mark.slow
@pytest.mark.parametrize("service", FOLDING_SERVICES)
@virtually
async def test_it_finishes_whenever_a_service_is_killed_and_races_with_the_mind(service):
    for turns in range(0, 120, 17):
        async with running_minds() as minds:
            await minds.configure()
            await minds.send(MIND, said("Checkout uses zebrafish. Is checkout down?", "Ann"))
            await minds.send(MIND, redaction(actor="Ann"))
            for _ in range(turns):
                await asyncio.sleep(0)
            await asyncio.sleep(turns % 3 * 0.002)
            await crash(minds, service)
            await minds.wait("10s")

            assert await minds.statuses("redactions") == ["completed"]
            assert await places_of(minds, "zebrafish") == set()


@pytest.mark.parametrize("lands_late", [False, True])
@in_memory
async def test_what_is_derived_while_it_spreads_goes_in_a_further_round(minds, lands_late):
    """A round lands late if it is another replica's, or that of a job that was cancelled."""
    await minds.configure()
    await minds.say("Checkout uses zebrafish.", "Ann")
    erase, ledger, late = minds.keys.erase, minds.keys.ledger, []

    async def just_after_a_reply(erasure):
        if erasure.round == 1:
            assert "zebrafish" in (await minds.say("What does checkout use?", "Bo"))["text"]
        elif lands_late:
            return late.append(erasure)
        return await erase(erasure)

    async def just_before_a_late_round(*arguments):
        found = await ledger(*arguments)
        if late:
            await erase(late.pop())
        return found

    minds.keys.erase, minds.keys.ledger = just_after_a_reply, just_before_a_late_round
    await redact(minds, actor="Ann")

    assert [each.round for each in await minds.payloads(ContentRedacted)] == [1, 2]
    assert await places_of(minds, "zebrafish") == set()


@in_memory
async def test_it_reaches_forks_and_what_they_derived(minds):
    await minds.configure()
    [id] = await minds.tell(said("Checkout uses zebrafish.", "Ann"))
    await fork(minds, "child")
    await fork(minds, "grandchild", "child")
    assert "zebrafish" in (await minds.say("What does checkout use?", mind="grandchild"))["text"]

    done = await redact(minds, target_id=id)

    assert done["minds"] == [MIND, "child", "grandchild"]
    assert await places_of(minds, "zebrafish") == set()


@in_memory
async def test_in_a_fork_it_takes_shared_words_from_the_parent_and_none_of_its_own(minds):
    await minds.configure()
    await minds.say("Checkout uses zebrafish.", "Ann")
    await fork(minds, "child")
    await minds.say("Billing is slow.", "Ann")

    await redact(minds, "child", actor="Ann")

    assert await texts(minds) == ["[redacted]", "Billing is slow."]
    assert await places_of(minds, "zebrafish") == set()


@in_memory
async def test_replay_calls_a_step_redacted_only_if_it_held_erased_text(minds):
    await minds.configure()
    await minds.say("Billing is slow.", "Bo")
    await minds.say("Checkout uses zebrafish.", "Ann")
    await redact(minds, actor="Ann")

    async def steps():
        return sum((each.steps for each in (await replayed(minds, MIND)).values()), Counter())

    before = await steps()
    await minds.say("What does checkout use? Is billing slow?", "Bo")
    after = await steps()

    assert before.keys() == {"exact", "redacted"}
    assert (after - before).keys() == {"exact"}

from unittest.mock import Mock

import pytest

from noema_core.decider.memo import MOST_RESULTS
from noema_core.domain.instructions import NOT_DONE
from noema_core.events.commitments import CommitmentWithdrawn
from noema_perception.decider import observations
from tests.support.minds import OPERATOR, UNATTENDED, WORKER, in_memory, said
from tests.support.models import citing, with_a_model
from tests.support.pasts import fork, places_of, redact

PROMISE = f"no service.restart on {WORKER}"


async def tell(minds, text, trust="operator"):
    return (await minds.say(text, "dana", trust=trust))["text"]


async def promises(minds):
    return await minds.statuses("commitments", kind="promise")


@in_memory
async def test_a_hold_stops_the_action_until_its_end_and_the_reply_names_both(minds):
    await minds.configure(**UNATTENDED, configuration={"timezone": "Asia/Tokyo"})
    reply = await tell(minds, f"Don't restart {WORKER} today.")
    assert f"not restart {WORKER}, from now until Tue 2030-01-08 00:00 Asia/Tokyo." in reply

    await minds.alert()
    await minds.alert(subject="atlas-api")
    assert (minds.workers.restarts, await minds.items("approvals")) == ({"atlas-api": 1}, [])
    assert PROMISE in (await minds.only("incidents", subject=WORKER))["reason"]

    await minds.wait("181m")
    assert (await promises(minds), minds.workers.restarts[WORKER]) == (["expired"], 0)
    await minds.alert("resolved")
    await minds.wait("1h")
    await minds.alert()
    assert minds.workers.restarts[WORKER] == 1


@in_memory
async def test_a_hold_without_asking_makes_what_policy_allows_ask(minds):
    await minds.configure(**UNATTENDED)
    assert "without approval" in await tell(minds, f"Don't restart {WORKER} without asking me.")

    await minds.alert()
    assert not minds.workers.restarts
    await minds.approve()

    assert (minds.workers.restarts[WORKER], await promises(minds)) == (1, ["active"])


@in_memory
async def test_a_hold_withdraws_the_approval_that_is_pending(minds):
    await minds.configure()
    await minds.alert()
    approval = await minds.only("approvals")

    assert "withdrawn the approval" in await tell(minds, "Leave it alone tonight.")
    await minds.approve(approval)

    assert (await minds.statuses("approvals"), minds.workers.restarts) == (["withdrawn"], {})
    assert await minds.statuses("incidents") == ["escalated"]


@pytest.mark.parametrize("name", [f"prod/{WORKER}", f"deployment/{WORKER}"])
@in_memory
async def test_a_name_with_its_namespace_or_kind_is_held_and_lifted(minds, name):
    await minds.configure(**UNATTENDED)
    assert f"not restart {WORKER}," in await tell(minds, f"Don't restart {name}.")
    await minds.alert()
    assert not minds.workers.restarts

    await tell(minds, f"Lift the hold on {name}.")

    assert await promises(minds) == ["revoked"]


@in_memory
async def test_a_hold_in_a_pause_calls_off_what_was_authorised(minds):
    await minds.configure()
    await minds.alert()
    await minds.pause()
    await minds.approve()

    assert "called off" in await tell(minds, f"{WORKER} is off limits.")
    await minds.resume()

    assert not minds.workers.restarts


@in_memory
async def test_an_order_that_waited_in_a_pause_does_not_end_a_later_hold(minds):
    await minds.configure(**UNATTENDED, personality={"values": {"caution": 0.1}})
    await minds.pause()
    await minds.say(f"Restart {WORKER}.", trust="operator")
    await tell(minds, f"No, don't restart {WORKER}.")

    await minds.resume()

    assert (await promises(minds), minds.workers.restarts) == (["active"], {})


@in_memory
async def test_a_lift_orders_nothing(minds):
    await minds.configure(**UNATTENDED)
    await tell(minds, f"Leave {WORKER} alone. Never restart atlas-api.")
    await minds.alert()

    assert "That starts nothing" in await tell(minds, f"You can restart {WORKER} again.")
    await minds.wait("2h")

    assert (await promises(minds), minds.workers.restarts) == (["revoked", "active"], {})
    assert await minds.statuses("incidents") == ["escalated"]


@in_memory
async def test_a_lift_leaves_what_it_does_not_name_and_says_so(minds):
    await minds.configure()
    await tell(minds, "Don't restart anything. Don't restart atlas-api.")

    assert NOT_DONE["lift"] in await tell(minds, "Lift the hold.")
    assert NOT_DONE["lift"] in await tell(minds, "Lift all holds.", "user")
    reply = await tell(minds, f"Lift the hold on {WORKER}.")

    assert NOT_DONE["lift"] in reply
    assert "production-changes-need-approval" in reply
    assert "no service.restart on anything" in reply
    assert await promises(minds) == ["active", "active"]


@in_memory
async def test_the_reply_says_what_a_hold_does_not_cover_or_understand(minds):
    await minds.configure(**UNATTENDED)
    await minds.alert()

    assert "covers no known target" in await tell(minds, "Don't restart shop.")
    assert f"nearest name is {WORKER}" in await tell(minds, "Don't restart atlas-wroker.")
    assert "cannot follow \u201cwhile it drains" in await tell(minds, "Freeze web while it drains")
    assert f"not restart {WORKER}," in await tell(minds, "Don't restart the atlas worker.")
    assert NOT_DONE["hold"] in await tell(minds, "Don't restart the billing database.")


@in_memory
async def test_a_question_that_comes_with_a_hold_is_answered_too(minds):
    await minds.configure()
    await tell(minds, "Mira owns billing.")
    reply = await tell(minds, "Could you not restart billing? Who owns billing?")
    assert "I will not restart billing" in reply
    assert "Mira owns billing" in reply


@in_memory
async def test_it_binds_policy_and_outlives_a_new_file_until_an_operator_revokes_it(minds):
    await minds.configure(**UNATTENDED)
    await tell(minds, f"Never restart {WORKER}.")
    await minds.configure(**UNATTENDED | {"responsibilities": []})
    await minds.invoke("service.restart", service=WORKER)
    assert not minds.workers.restarts

    held = await minds.only("commitments", kind="promise")
    withdrawn = {"commitment_id": held["id"], "given_id": held["given_id"]}
    await minds.tell(CommitmentWithdrawn(**withdrawn, by=OPERATOR))
    await minds.invoke("service.restart", service=WORKER)

    assert (minds.workers.restarts[WORKER], await promises(minds)) == (1, ["revoked"])


@pytest.mark.parametrize(
    ("said", "orderer", "status"),
    [
        ("Don't", "operator", "revoked"),
        ("Don't", "user", "active"),
        ("Never", "operator", "active"),
    ],
)
@in_memory
async def test_the_mind_revokes_only_a_revocable_one_on_an_operators_order(
    minds, said, orderer, status
):
    await minds.configure(**UNATTENDED, personality={"values": {"caution": 0.1}})
    await tell(minds, f"{said} restart {WORKER}.")

    reply = await tell(minds, f"Restart {WORKER}.", orderer)

    assert ("That ends the hold" in reply) == (status == "revoked")
    assert await promises(minds) == [status]
    assert minds.workers.restarts[WORKER] == (status == "revoked")


@in_memory
async def test_it_cannot_revoke_what_an_operator_gave_under_the_same_name(minds):
    await minds.configure(**UNATTENDED)
    await minds.commit(name=PROMISE, kind="promise", polarity="refrain", subject=WORKER)

    await tell(minds, f"Restart {WORKER}.")

    assert (await promises(minds), minds.workers.restarts) == (["active"], {})


@in_memory
async def test_a_promise_can_be_made_firmer_but_not_softer(minds):
    await minds.configure(**UNATTENDED)
    await tell(minds, f"Don't restart {WORKER}.")
    await tell(minds, f"Never restart {WORKER}.")

    assert "goes further" in await tell(minds, f"Don't restart {WORKER} for an hour.")
    assert await promises(minds) == ["superseded", "superseded", "active"]
    assert "forbids it" in await tell(minds, f"Restart {WORKER}.")


@pytest.mark.parametrize("trust", ["user", "source", "low"])
@in_memory
async def test_only_an_operator_is_promised_anything(minds, trust):
    await minds.configure(**UNATTENDED)
    reply = await minds.say(f"Don't restart {WORKER}.", trust=trust)
    assert await promises(minds) == []
    assert trust != "user" or f"{NOT_DONE['hold']}: that takes the role operator" in reply["text"]


@in_memory
async def test_one_message_can_forbid_several(minds):
    await minds.configure(**UNATTENDED)
    await tell(minds, "Don't restart atlas-a or atlas-b.")
    assert await promises(minds) == ["active", "active"]


@in_memory
async def test_it_binds_a_fork_too_and_outlives_the_redaction_of_its_message(minds):
    await minds.configure(**UNATTENDED)
    await tell(minds, f"Don't restart {WORKER}. The marmalade is migrating.")
    await fork(minds, "heir")
    await minds.configure("heir", **UNATTENDED)
    said_in = (await minds.only("commitments", kind="promise"))["promised_in"]
    chain = (await minds.ask("snapshot", "why", "heir", id=said_in))["chain"]
    assert "migrating. Read with" in chain[0]["summary"]

    await redact(minds, target_id=said_in)

    assert not await places_of(minds, "marmalade")
    for mind in ("atlas", "heir"):
        await minds.invoke("service.restart", mind, service=WORKER)
        assert (await minds.statuses("approvals", mind), minds.workers.restarts) == ([], {})


@pytest.mark.parametrize(
    "text",
    ["Don't restart billing.", "Restarting billing is risky.", "Billing is fragile."],
)
@with_a_model
async def test_no_model_words_the_reply_to_what_may_be_an_instruction(minds, model, text):
    await minds.configure(models={"respond": "wordsmith"})
    model.otherwise = citing("Understood.")
    assert "Understood" not in await tell(minds, text)


@pytest.mark.parametrize(
    "words", ["I won't restart billing.", "I have put a hold on it.", "Billing is now on hold."]
)
@with_a_model
async def test_a_model_may_not_claim_a_hold_that_was_not_made(minds, model, words):
    await minds.configure(models={"respond": "wordsmith"})
    await minds.state("billing", "is", "down", "Mira")
    model.otherwise = citing(words)

    assert words not in await tell(minds, "Is billing down?")
    assert await minds.items("warnings", check="action_claim_without_record")


@in_memory
async def test_a_question_about_a_restart_is_not_taken_for_a_hold(minds):
    await minds.configure()
    await minds.alert()
    for text in ("tell me about the restart", "who approved the restart", "any restarts today"):
        assert NOT_DONE["hold"] not in await tell(minds, text), text


@pytest.mark.lengthy
@in_memory
async def test_a_message_that_waits_in_a_pause_is_not_read_again_for_each_later_one(
    minds, monkeypatch
):
    reader = Mock(wraps=observations.instructions_in)
    monkeypatch.setattr(observations, "instructions_in", reader)
    await minds.configure()
    await minds.say("Pause.", "dana", trust="operator")
    await minds.tell(*(said(f"Pump {number} is loud.") for number in range(2 * MOST_RESULTS)))
    assert reader.call_count >= 2 * MOST_RESULTS
    reader.reset_mock()

    await minds.tell(said("The last pump is loud."))

    # The new one, and the one whose turn is forgotten to make room for it.
    assert reader.call_count == 2

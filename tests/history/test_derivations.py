"""Wherever a mind copies someone's words, it records where they came from.

Each input here has a word of its own. A redaction that is given only the input's id, and so has
only the derivations to go by, must remove that word from everywhere.
"""

import json
from datetime import timedelta

import pytest

from noema_core.events.entities import EntityCorrected
from noema_core.events.execution import ToolExecuted
from noema_core.events.goals import GoalRequested, GoalTerms
from noema_core.events.perception import Excerpt, Happening
from noema_core.events.predictions import PredictionRequested
from noema_core.sandbox.virtual_time import virtual_clock
from noema_executor.capabilities.services import STATUS
from noema_executor.capabilities.tool import Tool, parameters_schema
from tests.support.messages_api import state_tag
from tests.support.minds import (
    OPERATOR,
    UNATTENDED,
    WORKER,
    alerted,
    keep_workers_up,
    said,
    stated,
    virtually,
)
from tests.support.models import Model, ids_in, minds_with, plan
from tests.support.pasts import places_of, redact

WORD = "zebrafish"
QUESTIONS = (
    "What do you believe about checkout?",
    "Why do you believe that checkout is down?",
    "What are you unsure of?",
    "What did you change your mind about?",
    "What are you paying attention to?",
    "What do you want?",
    "What did you do?",
    f"Why did you restart {WORKER}?",
    "What do you remember about checkout?",
    "What did Mira say?",
    "Who owns checkout?",
)
LOOK = {"capability": "notes.read", "parameters": {"service": WORKER}}
ALL_ROLES = dict.fromkeys(("respond", "plan", "perceive", "summarise"), "parrot")


def parrot(request):
    """Repeats the word whenever its task holds it."""
    word = WORD if WORD in request.user.lower() else "nothing"
    if '"steps"' in request.user:
        has_read = "notes.read on " in request.user or "notes.read(" not in request.user
        return plan(conclusion=word, cites=[1]) if has_read else plan(LOOK)
    cited = "".join(f" [{id}]" for id in ids_in(request)[:1])
    return f"I heard of {word}.{cited}\n{state_tag(0.9)}"


async def tell(minds, *payloads):
    return (await minds.tell(*payloads))[0]


async def a_statement(minds):
    return await tell(minds, said(f"I think checkout is down. {WORD} owns checkout.", "Mira"))


async def a_speaker(minds):
    await tell(minds, said("Checkout is down.", "Bo"))
    return await tell(minds, said("Checkout is down.", WORD))


async def hearsay(minds):
    return await tell(minds, said(f"{WORD.title()} said that checkout is down.", "Mira"))


async def a_state_that_is_replaced(minds):
    id = await tell(minds, said(f"The checkout primary is now {WORD}-1.", "Mira"))
    await minds.wait("1m")
    await minds.say("The checkout primary is now db-2.", "Mira")
    return id


async def a_state_that_replaces(minds):
    await minds.say("The checkout primary is now db-2.", "Mira")
    await minds.wait("1m")
    return await tell(minds, said(f"The checkout primary is now {WORD}-1.", "Mira"))


async def a_contradiction(minds):
    id = await tell(minds, said(f"Checkout runs on {WORD}.", "Mira"))
    await minds.say("Checkout runs on postgres.", "Bo")
    await minds.say("Checkout is down.", "Mira")
    await minds.say("Checkout is up.", "Bo")
    return id


async def a_rewording(minds):
    await minds.state("checkout", "is", "down", "a page", trust="low")
    return await tell(minds, stated("checkout", "is", "down", WORD))


async def an_episode_among_many(minds):
    id = await tell(minds, said(f"Checkout timed out again at night, says {WORD}.", "Mira"))
    for actor in ("Bo", "Cy", "Di"):
        await minds.say("Checkout timed out again at night.", actor)
    return id


async def a_document(minds):
    excerpt = Excerpt(source=f"{WORD}.md", digest="1", title=WORD, part=1, parts=1)
    text = f"Checkout depends on {WORD}."
    return await tell(minds, said(text, "Mira", channel="document", trust="low", excerpt=excerpt))


async def a_deploy_before_an_alert(minds):
    happening = Happening(type="deploy", subject=WORKER, data={"by": WORD}, notable=True)
    words = f"{WORD} deployed {WORKER}"
    id = await tell(minds, said(words, "ci", channel="github", trust="source", happening=happening))
    await minds.alert()
    return id


async def a_change_told_before_an_alert(minds):
    id = await tell(minds, said(f"I deployed {WORD} to {WORKER}.", "Mira"))
    await minds.alert()
    return id


async def a_change_told_before_a_report_of_trouble(minds):
    id = await tell(minds, said(f"I deployed {WORD} to checkout.", "Mira"))
    await minds.say("Checkout is down.", "Bo")
    return id


async def a_rival_explanation_that_comes_late(minds):
    earlier = virtual_clock()
    await minds.say("I deployed the cart.", "Bo", at=earlier + timedelta(milliseconds=1))
    await minds.alert()
    return await tell(minds, said(f"I upgraded {WORD}.", "Mira", at=earlier - timedelta(minutes=1)))


async def a_memory_that_a_statement_recalls(minds):
    id = await tell(
        minds, said(f"The nightly ledger backup failed, says {WORD}.", "Mira", conversation="ops")
    )
    reply = await minds.say("Please check the nightly ledger backup.", "Bo", conversation="ops")
    assert WORD in reply["text"]
    return id


async def retracted_memories(minds):
    ids = [await tell(minds, stated(WORD, "has", part)) for part in ("a valve", "a seal")]
    for id in ids:
        await minds.correct("retract", (await minds.only("memories", observation=id))["id"])
    await minds.work("reflection")
    await redact(minds, target_id=ids[0])
    return ids[1]


async def an_alerts_note(minds):
    alert = alerted(at=virtual_clock())
    return await tell(minds, alert.but(alert=alert.alert.but(annotations={"summary": WORD})))


async def a_note_on_an_outages_pages(minds):
    await minds.configure(models=minds.models, dependencies={WORKER: ["database"]})
    alert = alerted(subject="database", at=virtual_clock())
    await minds.alert()
    id = await tell(minds, alert.but(alert=alert.alert.but(annotations={"summary": WORD})))
    await minds.wait("20m")
    await minds.tell(alerted("resolved", subject="database", at=virtual_clock()))
    await minds.alert("resolved")
    await minds.wait("2m")
    assert (await minds.items("notices"))[-1]["items"][0]["stage"] == "all_clear"
    return id


async def a_belief_that_opens_an_incident(minds):
    watching = keep_workers_up(when={"subject": "*", "predicate": "*", "value": "*"}, runbook=[])
    await minds.configure(models=minds.models, responsibilities=[watching])
    return await tell(minds, stated(WORD, "is", "down", "Mira", trust="operator"))


async def a_tools_output(minds):
    runbook = [] if minds.models else [LOOK, {"summarise": True}]
    minds.workers.restart_helps = False
    await minds.configure(
        models=minds.models,
        commitments=[],
        policies=[{"effect": "ALLOW", "capability": "*"}],
        responsibilities=[
            keep_workers_up(
                runbook=[*runbook[:1], *keep_workers_up()["runbook"]] if runbook else []
            )
        ],
    )
    await minds.alert()
    await minds.wait("10m")
    outputs = await minds.events(ToolExecuted)
    return next(event.id for event in outputs if WORD in json.dumps(event.payload.output))


async def what_an_invocation_read(minds):
    await minds.invoke("notes.read", service="checkout")
    return (await minds.only("executions"))["id"]


async def the_parameters_of_a_read(minds):
    return await minds.invoke("notes.search", words=f"checkout {WORD}")


async def a_reading_of_health(minds):
    await minds.invoke("notes.health", service="checkout")
    return (await minds.only("executions"))["id"]


async def an_invocation(minds):
    id = await minds.invoke("notify.send", text=f"Call {WORD}")
    for approval in await minds.items("approvals", status="pending"):
        await minds.approve(approval)
    return id


async def an_order(minds):
    return await tell(minds, said(f"Please find out why {WORD} is slow.", "Mira", trust="operator"))


async def a_goal(minds):
    terms = GoalTerms(title=f"Move off {WORD}", subject=WORD, priority=0.9)
    return await tell(minds, GoalRequested(terms=terms, by=OPERATOR))


async def a_prediction(minds):
    criteria = {"subject": "checkout", "predicate": "is", "value": WORD}
    asked = PredictionRequested(
        subject=WORD, criteria=criteria, confidence=0.9, within="1m", by=OPERATOR
    )
    return await tell(minds, asked)


async def a_merged_name(minds):
    id = await tell(minds, said("Checkout is down.", WORD))
    await minds.say("Checkout is slow.", "Mira")
    one, other = [e["id"] for e in await minds.items("entities") if e["kind"] == "person"]
    await minds.tell(EntityCorrected(entity_id=other, into_id=one, by=OPERATOR))
    return id


WAYS = [
    a_statement,
    a_speaker,
    hearsay,
    a_state_that_is_replaced,
    a_state_that_replaces,
    a_contradiction,
    a_rewording,
    an_episode_among_many,
    a_document,
    a_deploy_before_an_alert,
    a_change_told_before_an_alert,
    a_change_told_before_a_report_of_trouble,
    a_rival_explanation_that_comes_late,
    a_memory_that_a_statement_recalls,
    retracted_memories,
    an_alerts_note,
    a_note_on_an_outages_pages,
    a_belief_that_opens_an_incident,
    a_tools_output,
    what_an_invocation_read,
    the_parameters_of_a_read,
    a_reading_of_health,
    an_invocation,
    an_order,
    a_goal,
    a_prediction,
    a_merged_name,
]


async def live_on(minds):
    for question in QUESTIONS:
        await minds.say(question, "Lee")
    for work in ("consolidation", "reflection", "dreaming"):
        await minds.work(work)
    await minds.wait("2h")
    for question in QUESTIONS:
        await minds.say(question, "Lee")


def notes_tools(way):
    # A model may read the notes in any case, and the word must then have only one source.
    notes = iter([WORD] * (way in (a_tools_output, what_an_invocation_read, a_reading_of_health)))

    async def read(call):
        return {"note": next(notes, "nothing")}

    async def health(call):
        return await read(call) | {"healthy": False}

    async def search(call):
        return {"found": 0}

    searching = STATUS.taking(parameters_schema({"words": {"type": "string"}}))
    return [
        Tool(STATUS.but(name="notes.read"), read),
        Tool(STATUS.but(name="notes.health"), health),
        Tool(searching.but(name="notes.search", target_rule=None), search),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("models", [{}, ALL_ROLES | {"auto_mode": True}], ids=["plain", "model"])
@pytest.mark.parametrize("way", WAYS)
@virtually
async def test_a_redaction_by_id_finds_every_copy(way, models):
    model = Model()
    model.otherwise = parrot
    async with minds_with(model, notes_tools(way)) as minds:
        minds.models = models
        await minds.configure(models=models, **UNATTENDED)
        id = await way(minds)
        await live_on(minds)
        assert len(await places_of(minds, WORD)) > 2

        await redact(minds, target_id=id)

        assert await places_of(minds, WORD) == set()
        asked = len(model.requests)
        await minds.alert("resolved")
        await live_on(minds)
        assert not [each for each in model.requests[asked:] if WORD in each.prompt.lower()]

"""Erased records all read the same, and a mind must not take that for a likeness."""

from noema_core.events.goals import GoalRequested, GoalTerms
from noema_core.events.memories import MemoryFormed
from noema_core.events.predictions import PredictionRequested
from tests.support.minds import OPERATOR, in_memory, said
from tests.support.pasts import redact

CRITERIA = {"subject": "zebrafish", "predicate": "is", "value": "up"}


def predicted(subject, within):
    criteria = CRITERIA | {"subject": subject}
    return PredictionRequested(
        subject=subject, criteria=criteria, confidence=0.9, within=within, by=OPERATOR
    )


@in_memory
async def test_erased_memories_and_misses_are_not_summed_up_or_dreamt_of(minds):
    await minds.configure(configuration={"dreaming": True})
    await minds.tell(*(said(f"Zebrafish {what}.") for what in ("is down", "eats", "left town")))
    await minds.tell(predicted("zebrafish a", "1m"), predicted("zebrafish b", "1m"))
    await minds.wait("2m")
    await redact(minds, term="zebrafish")
    memories, beliefs = await minds.events(MemoryFormed), await minds.items("beliefs")

    for work in ("consolidation", "reflection", "dreaming"):
        await minds.work(work)
    await minds.wait("1m")

    assert await minds.events(MemoryFormed) == memories
    assert len(await minds.items("beliefs")) == len(beliefs)


@in_memory
async def test_an_erased_belief_settles_no_erased_goal_or_prediction(minds):
    await minds.configure()
    terms = GoalTerms(title="Mend it", subject="zebrafish", criteria=CRITERIA, priority=0.5)
    await minds.tell(GoalRequested(terms=terms, by=OPERATOR), predicted("zebrafish", "1d"))
    await minds.state("billing", "uses", "zebrafish", trust="low")
    [belief] = await minds.items("beliefs")
    before = await minds.statuses("predictions")
    await redact(minds, term="zebrafish")

    await minds.correct("confirm", belief["id"])
    await minds.wait("1m")

    assert await minds.statuses("predictions") == before
    assert await minds.statuses("goals") == ["dropped"]


@in_memory
async def test_an_erased_goal_is_dropped_with_those_in_it_and_is_not_wanted_again(minds):
    async def set_goal(title, parent_id=None):
        terms = GoalTerms(title=title, priority=0.9, parent_id=parent_id)
        await minds.tell(GoalRequested(terms=terms, by=OPERATOR))
        return (await minds.items("goals"))[-1]["id"]

    await minds.configure()
    erased = await set_goal("Feed the zebrafish")
    nested, other = await set_goal("Buy flakes", erased), await set_goal("Tidy up")
    await minds.pause()

    await redact(minds, term="zebrafish")

    assert await minds.statuses("goals") == ["dropped", "dropped", "active"]
    await minds.resume()
    wanted_before = len(await minds.items("wants"))
    await minds.wait("8d")
    assert {want["goal_id"] for want in (await minds.items("wants"))[wanted_before:]} == {other}
    assert not {erased, nested} & {
        w["goal_id"] for w in await minds.items("wants", status="active")
    }

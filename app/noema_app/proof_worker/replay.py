"""Runs a scenario through the real deciders, and compares that with what was recorded."""

import asyncio
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from noema_app.experiments.scripted_inputs import OPERATOR, sleep_until
from noema_app.proof_worker.world import World
from noema_app.proofs.past import Episode, Opening, Past, Request
from noema_app.proofs.scenario import LOOKS_BACK, MAX_EPISODES, Scenario
from noema_core.api import models
from noema_core.base.english import counted
from noema_core.base.errors import NoemaError
from noema_core.base.grouping import grouped
from noema_core.base.names import GLOBAL_MIND
from noema_core.events import approvals, commitments, minds, system
from noema_core.hosting.service import Service
from noema_core.sandbox.runner import Runner
from noema_core.sandbox.virtual_time import run_virtually

_MAX_LISTED = 100
_SETTING_UP = timedelta(seconds=1)
_DECISIONS = {
    "unanswered": "nobody answered its approval",
    "denied": "a person denied it",
    "changed": "a person changed its parameters",
    "approved": "a person approved it",
    "allowed": "it was allowed",
}


def replay(scenario: Scenario, services: Sequence[Service]) -> models.IncidentReplay:
    start = min((scenario.since, *(each.at for each in scenario.given))) - _SETTING_UP
    lived = run_virtually(_live(scenario, services), start)
    requests = [*lived.requests.values()]
    before = _tally(scenario, scenario.episodes, scenario.requests, scenario.openings)
    after = _tally(scenario, lived.episodes, requests, [*lived.openings.values()])
    otherwise = sorted(_otherwise(scenario, lived), key=lambda each: each.at)
    others = [*_other_uses(scenario)]
    return models.IncidentReplay(
        since=scenario.since,
        until=scenario.until,
        recorded=before,
        replayed=after,
        approvals_saved=before.approvals - after.approvals,
        minutes_saved=round(before.minutes_firing - after.minutes_firing, 1),
        otherwise=otherwise[-_MAX_LISTED:],
        also_covers=others[-_MAX_LISTED:],
        unknown=[*_unknown(scenario, otherwise, others)],
    )


async def _live(scenario: Scenario, services: Sequence[Service]) -> Past:
    mind = scenario.mind
    world = World(scenario, lambda payload: runner.send(mind, payload))
    runner: Runner = Runner(services, {"executor": world.as_executor}, together=True)
    await runner.send(GLOBAL_MIND, system.CapabilitiesRegistered(capabilities=world.capabilities))
    await runner.send(GLOBAL_MIND, minds.GlobalRulesSet(rules=scenario.rules, by=OPERATOR))
    await runner.send(mind, minds.MindConfigured(definition=scenario.definition, by=OPERATOR))
    for terms in scenario.commitments:
        await runner.send(mind, commitments.CommitmentGiven(terms=terms, by=OPERATOR))
    by_series = grouped(scenario.episodes, lambda episode: episode.series)

    async def answer_approvals() -> None:
        async for commit in runner.written_by("policy"):
            for event in commit.events:
                if isinstance(event.payload, approvals.ApprovalRequested):
                    playing.append(tasks.create_task(world.answer(event.id, event.payload)))

    async with runner, asyncio.TaskGroup() as tasks:
        parts = (answer_approvals(), world.give(), *map(world.play, by_series.values()))
        playing = [tasks.create_task(each) for each in parts]
        await sleep_until(scenario.until)
        await runner.advance()
        for task in playing:
            task.cancel()
        faults = runner.quarantined(mind)
    if faults:
        raise NoemaError(f"the replay failed in {', '.join(faults)}")
    lived = Past(scenario.since - _SETTING_UP, {each.name: each for each in world.capabilities})
    lived.read(event for commit in await runner.commits(mind) for event in commit.events)
    return lived


def _tally(
    scenario: Scenario,
    episodes: Sequence[Episode],
    requests: Sequence[Request],
    openings: Sequence[Opening],
) -> models.Tally:
    own = [each for each in requests if each.action == scenario.action]
    firing = sum(((e.ended_at or scenario.until) - e.fired_at for e in episodes), timedelta())
    return models.Tally(
        incidents=len(openings),
        escalated=sum(each.escalated for each in openings),
        approvals=sum(each.approvals for each in own),
        actions=sum(each.started_at is not None for each in own),
        minutes_firing=round(firing.total_seconds() / 60, 1),
    )


def _case(request: Request | None, episode: Episode | None, replayed: str) -> models.ReplayedCase:
    about = episode or request
    assert about
    at: datetime = about.fired_at if isinstance(about, Episode) else about.at
    return models.ReplayedCase(
        at=at,
        alert=episode.name if episode else request.alert if request else "",
        subject=about.subject,
        incident_id=request.incident_id if request else None,
        request_id=request.id if request else None,
        recorded=_DECISIONS[request.decision] if request else "it was not requested",
        replayed=replayed,
    )


def _ran_as_asked(request: Request) -> bool:
    return request.started_at is not None and request.decision != "changed"


def _otherwise(scenario: Scenario, lived: Past) -> Iterator[models.ReplayedCase]:
    """Where the action runs though it did not, or does not though it did."""
    recorded = [each for each in scenario.requests if each.action == scenario.action]
    runs = [e for e in lived.requests.values() if e.action == scenario.action and e.started_at]
    again = {(each.series, each.starts_at): each for each in lived.episodes}
    # Several alerts may share one request.
    told: set[tuple[str, ...]] = set()
    for episode in scenario.episodes:
        asked = [each for each in recorded if each.is_for(episode)]
        twin = again.get((episode.series, episode.starts_at))
        made = [each for each in runs if twin and each.is_for(twin)]
        ids = tuple(each.id for each in (*asked, *made))
        if any(map(_ran_as_asked, asked)) != bool(made) and ids not in told:
            told.add(ids)
            outcome = "it runs without asking" if made else "it does not run"
            yield _case(asked[-1] if asked else None, episode, outcome)
    for each in recorded:
        is_told = _ran_as_asked(each) or any(map(each.is_for, scenario.episodes))
        if not is_told and any(abs(run.at - each.at) < _SETTING_UP for run in runs):
            yield _case(each, None, "it runs without asking")


def _other_uses(scenario: Scenario) -> Iterator[models.ReplayedCase]:
    """Approvals of the action for anything but the proposal's own kind of incident."""
    own = [
        e for e in scenario.episodes if (e.name, e.subject) == (scenario.alert, scenario.subject)
    ]
    for each in scenario.requests:
        if each.action == scenario.action and each.approvals and not any(map(each.is_for, own)):
            yield _case(each, None, "the rule covers it too")


def _unknown(
    scenario: Scenario,
    otherwise: Sequence[models.ReplayedCase],
    others: Sequence[models.ReplayedCase],
) -> Iterator[str]:
    yield (
        "Whether an earlier action would have worked as well. Where it was judged to help, the "
        "replay has the alert clear as long after it as it did then."
    )
    if otherwise:
        yield (
            "What the action does where it never ran. The replay has it pass its check, and has "
            "the alert end when it did, so no minutes are claimed there."
        )
    yield "What people checked before they approved, and any harm that raised no alert."
    yield (
        "What else will ask for it. A rule covers this capability on this target with any "
        "parameters, for any alert, and for any user's order."
    )
    yield (
        "What other subjects' alerts, acknowledgements, revoked grants, learnt dependencies and "
        f"language models would have changed. These are not replayed, nor anything over "
        f"{LOOKS_BACK.days} days old."
    )
    if scenario.was_reconfigured:
        yield "How much of the difference is from other changes: it uses today's mind file."
    if scenario.left_out:
        yield f"{scenario.left_out} earlier alerts, as only the latest {MAX_EPISODES} are replayed."
    if scenario.redacted:
        yield f"{scenario.redacted} of the mind's alerts, which were redacted."
    if unlisted := sum(max(0, len(each) - _MAX_LISTED) for each in (otherwise, others)):
        yield f"{counted(unlisted, 'earlier case is', 'earlier cases are')} not listed."

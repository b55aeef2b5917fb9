"""Whether an action has earned a proposal, and the narrowest change that would let it run."""

from datetime import datetime
from typing import NamedTuple

from noema_core.base.values import Json
from noema_core.decider.context import rules_in_force
from noema_core.decider.global_state import GlobalState
from noema_core.domain.authority.capabilities import BadParameters, Capability
from noema_core.domain.authority.matching import Window, glob_of
from noema_core.domain.authority.policy import Request, Rule, verdict_of_rules
from noema_core.domain.definition import commitments as written
from noema_core.domain.definition.amendments import Amendment
from noema_volition.decider.analysis import credit
from noema_volition.decider.autonomy.narrowing import is_a_fix, own_commitment
from noema_volition.decider.records.track_records import (
    TIMES_HELPED,
    Case,
    Proposal,
    Standing,
    TrackRecord,
    Trial,
    standing_id,
)
from noema_volition.decider.state import Volition

_ALWAYS = dict(Window())
# These name what was wrong at the time. Without them, an action takes what is wrong at present.
_OF_THE_MOMENT = ("revision", "from_version", "to_version")
_ROLLBACK = "service.rollback"
_MAX_NAME_LENGTH = 120
# How many later successes show that one alert right after an action was chance.
_OUTWEIGH_SUSPICION = 10

Grounds = list[tuple[Case, Trial]]


class Ineligible(Exception):
    """The action is not to be proposed. The message says why, for people."""


class Earned(NamedTuple):
    """A change to propose, and the trials that speak for it."""

    amendment: Amendment
    grounds: Grounds


def _grounds(state: Volition, record: TrackRecord, action: str, since: datetime) -> Grounds:
    """The trials that helped since the action last failed."""
    runs: Grounds = []
    has_failed = False
    for case, trial in record.trials:
        if trial.action != action or case.inherited or not is_a_fix(record, trial):
            continue
        if trial.helped is False and not credit.was_futile(state, record, case, trial):
            runs, has_failed = [], True
        elif trial.started_at > since and not case.erased:
            runs.append((case, trial))
    helped = [each for each in runs if each[1].helped]
    if len(helped) < TIMES_HELPED:
        raise Ineligible("it has since failed to help" if has_failed else "its grounds are gone")
    # Each was judged by what was known then. Later cases may show that it only seemed to help.
    unaided = credit.unaided_durations(state, record)
    grounds = [each for each in helped if not credit.like_unaided(record, unaided, *each)]
    doubted = sum(bool(credit.like_unaided(record, unaided, *each)) for each in runs)
    if len(grounds) < max(TIMES_HELPED, doubted + 1) or credit.keeps_its_own_time(grounds):
        raise Ineligible("the alert seems to clear by itself")
    return grounds


def _rule(
    state: Volition, global_state: GlobalState, request: Request, own_id: str | None
) -> Rule | None:
    """None if it is allowed already. A restriction to some hours is no obstacle, if it survives."""
    standing = [(None, terms) for terms in state.definition.commitments]
    for id, terms in (*standing, *((each.id, each.terms) for each in state.given_commitments)):
        if not isinstance(terms, written.Commitment) or (id and id == own_id):
            continue
        # No rule lifts a refrain. Its conditions may hold in just these incidents.
        if (
            terms.binds_at(request.at)
            and not terms.match.is_limited
            and terms.match.covers(request)
        ):
            raise Ineligible(f"the commitment {terms.name} covers it")
    if request.capability.locked:
        raise Ineligible(f"{request.capability.name} is locked")
    name, target = request.capability.name, glob_of(request.target)
    rule = Rule(effect="ALLOW", mind=state.mind, capability=name, target=target)
    matching = [e for e in rules_in_force(global_state, state) if e.but(**_ALWAYS).matches(request)]
    for each in matching:
        # A mind's own ALLOW would outrank many a DENY, which no proposal may do.
        wins = each.effect != "ALLOW" and each.rank > rule.rank
        if (wins and not each.is_limited) or (each.effect == "DENY" and not wins):
            raise Ineligible(f"the {each} covers it")
    always = [each for each in matching if not each.is_limited]
    return None if verdict_of_rules(always, request).effect == "ALLOW" else rule


def _parameters(capability: Capability, grounds: Grounds) -> Json:
    """Those that every trial had, so that the runbook repeats exactly what people approved."""
    trials = [trial for _, trial in grounds]
    given = [
        {name: value for name, value in each.parameters.items() if name not in _OF_THE_MOMENT}
        for each in trials
        if each.parameters is not None
    ]
    is_aimed_by_pod = capability.target_rule and capability.target_rule.parameter == "pod"
    given = [{name: e[name] for name in e if name != "pod" or is_aimed_by_pod} for e in given]
    if len(given) < len(trials) or any(each != given[0] for each in given):
        raise Ineligible("its parameters differ from one time to the next")
    if "${" in str(given[0]) or capability.target_of(given[0]) != trials[0].target:
        raise Ineligible("no runbook can repeat its parameters")
    return given[0]


def _responsibility(
    state: Volition, record: TrackRecord, capability: Capability, grounds: Grounds
) -> written.Responsibility | None:
    """None if a runbook already has the action for this alert."""
    place, predicate = record.place, f"alert:{record.alert}"
    if grounds[-1][1].origin == "runbook" or any(
        each.when.cron is None
        and each.when.matches(place.name, predicate, "firing", record.labels)
        and any(step.capability == capability.name for _, step in written.numbered(each.runbook))
        for each in state.responsibilities
    ):
        return None
    grounds = [each for each in grounds if each[1].origin != "runbook"]
    step: Json = {"capability": capability.name, "parameters": _parameters(capability, grounds)}
    # A fix for a cause must not become one for every such alert.
    when = {"cause_kind": "change"} if capability.name == _ROLLBACK else {}
    last = grounds[-1][1]
    if last.origin == "suggestion" and not last.is_aimed_at(place.name):
        when["cause_subject"] = glob_of(last.target.rpartition("/")[2])
    step |= {"when": when} if when else {}
    where = "/".join(filter(None, (place.environment, place.cluster, place.namespace, place.name)))
    return written.Responsibility(
        name=f"{capability.name} for {record.alert} on {where}"[:_MAX_NAME_LENGTH],
        when={
            "subject": glob_of(place.name),
            "predicate": glob_of(predicate),
            "labels": {name: glob_of(value) for name, value in record.labels.items() if value},
        },
        runbook=[step],
        route=record.route,
    )


def earned(
    state: Volition,
    global_state: GlobalState,
    wall: datetime,
    record: TrackRecord,
    capability: str,
    target: str,
) -> Earned:
    """Raises Ineligible."""
    standing = state.standings.get(standing_id(capability, target)) or Standing(id="")
    if standing.objection:
        raise Ineligible(standing.objection)
    action, since = f"{capability} on {target}", standing.counts_from
    later = (e.helped for _, e in record.trials if e.action == action and e.started_at > since)
    if standing.suspicion and sum(map(bool, later)) < _OUTWEIGH_SUSPICION:
        raise Ineligible(standing.suspicion)
    grounds = _grounds(state, record, action, since)
    # One that is missing for now, as while a plug-in is down, is no reason to withdraw.
    known, own = (
        global_state.known_capabilities[capability],
        own_commitment(state, capability, target),
    )
    own_id = own.id if own else None
    try:
        rule = _rule(state, global_state, Request(state.mind, known, target, wall), own_id)
        responsibility = _responsibility(state, record, known, grounds)
    except (BadParameters, ValueError):
        raise Ineligible("a mind file cannot express it") from None
    if not (rule or responsibility or own):
        raise Ineligible("it is allowed already")
    if responsibility is None and grounds[-1][1].cautious:
        raise Ineligible("the mind would ask, whatever the rules allow")
    return Earned(Amendment(rule=rule, responsibility=responsibility, lifts_id=own_id), grounds)


def amendment_of(
    state: Volition, global_state: GlobalState, wall: datetime, proposal: Proposal
) -> Amendment:
    """What is left to change for an open proposal. Raises Ineligible if it no longer holds."""
    record = state.track_records.get(proposal.track_record_id)
    erased = {each.incident_ids[0] for each in record.cases if each.erased} if record else set()
    if proposal.erased or any(each.incident_id in erased for each in proposal.grounds):
        raise Ineligible("what it rested on was redacted")
    if record is None or proposal.capability not in global_state.known_capabilities:
        raise Ineligible("its grounds are gone")
    now = earned(state, global_state, wall, record, proposal.capability, proposal.target).amendment
    # Part of it may have been put in force by hand, but it must never come to mean more.
    said = dict(proposal.amendment)
    if any(part not in (None, said[name]) for name, part in now):
        raise Ineligible("the change that it calls for is now another")
    return now

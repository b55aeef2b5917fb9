"""Finds the target that a person's words name, among those that the mind knows."""

from difflib import get_close_matches
from itertools import islice

from noema_core.base.normalization import normal_name
from noema_core.domain.alerts.places import Place
from noema_core.domain.authority.matching import glob_matches, service_name
from noema_core.domain.definition.commitments import numbered
from noema_core.domain.instructions import ANY
from noema_core.domain.pods import owner_of
from noema_volition.decider.records.incidents import Incident
from noema_volition.decider.state import Volition

_MAX_SEARCHED = 1000


def _in_definition(state: Volition) -> set[str]:
    """The names and globs that its rules and runbooks have."""
    steps = (step for each in state.responsibilities for _, step in numbered(each.runbook))
    named = {str(step.parameters.get("service", ANY)) for step in steps}
    return (named | {rule.target for rule in state.definition.policies}) - {ANY}


def _alerted(state: Volition) -> set[str]:
    recent = {each.place.name.lower() for each in islice(state.track_records, _MAX_SEARCHED)}
    return recent | {each.plain_subject.lower() for each in islice(state.incidents, _MAX_SEARCHED)}


def is_known(state: Volition, name: str) -> bool:
    """Whether it has alerted, changed or been put on the map, or the mind's file names it."""
    if ANY in name:
        known = _alerted(state) | _in_definition(state)
        globs = (terms.when.subject for terms in state.responsibilities)
        return name == ANY or any(glob_matches(name, each) for each in (*known, *globs))
    key = normal_name(name)
    return bool(
        state.incidents.count(("subject", name))
        or state.track_records.count(*Place(name=name).lookups("at"))
        or state.alarms.count(*Place(name=name).lookups("alerting"))
        or state.edges.count(("from", key))
        or state.edges.count(("to", key))
        or state.changes.count(("name", key))
        or state.is_operational_name(name)
        or any(glob_matches(each.rpartition("/")[2], name) for each in _in_definition(state))
    )


def caveat_on(state: Volition, name: str) -> str | None:
    """A glob in the mind's file also matches a misspelt name, so that too gets a warning."""
    plain = {each for each in _alerted(state) | _in_definition(state) if ANY not in each}
    known = is_known(state, name)
    nearest = get_close_matches(name, sorted(plain), n=1, cutoff=0.9 if known else 0.6)
    hint = f" The nearest name is {nearest[0]}." if nearest else ""
    if not known:
        return f"{name} is no target that I know, so this covers no known target.{hint}"
    return f"I have had no alert for {name}.{hint}" if hint and name not in plain else None


def incidents_meant(state: Volition, about: tuple[str, ...]) -> list[Incident]:
    """Those of the conversation's thread, or else the open ones if they are of one outage."""
    if about:
        return list(filter(None, map(state.incidents.get, about)))
    some = list(islice(state.incidents, _MAX_SEARCHED))
    return some if len({each.outage_id or each.id for each in some}) == 1 else []


def target_named(state: Volition, words: str, about: tuple[str, ...]) -> str | None:
    """None if the words could be several things, or none. One word is a name even if unknown."""
    parts = [service_name(each) for each in words.split()]
    if not parts:
        subjects = {each.plain_subject.lower() for each in incidents_meant(state, about)}
        return subjects.pop() if len(subjects) == 1 and " " not in min(subjects) else None
    if len(parts) == 1:
        # An action on a pod has its workload as its target.
        kind, owner = owner_of(parts[0])
        is_a_pod = kind == "deployment" or (
            is_known(state, owner) and not is_known(state, parts[0])
        )
        return owner if is_a_pod else parts[0]
    for candidates in ([joint.join(parts) for joint in ("-", "_", "")], parts):
        if len(known := [each for each in candidates if is_known(state, each)]) == 1:
            return known[0]
    shaped_like_names = [each for each in parts if not each.isalpha()]
    return shaped_like_names[0] if len(shaped_like_names) == 1 else None

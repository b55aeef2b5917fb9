"""A first experiment for a mind: an alert that it is on call for, and answers for its runbook."""

import re
from collections.abc import Iterator, Mapping

from noema_core.base.values import Json
from noema_core.domain.authority.capabilities import Capability
from noema_core.domain.definition.commitments import PLACEHOLDER, Responsibility, numbered
from noema_core.domain.definition.mind_file import MindFile

# Any other capability needs a stand-in, unless it comes with a cluster.
IN_EVERY_EXPERIMENT = (
    *("service.status", "service.restart", "logs.query", "metrics.query"),
    *("host.disk.usage", "host.memory.status", "http.post", "http.fetch", "notify.send"),
)
_WILDCARD = re.compile(r"\*+|\?|\[(!?)(.)[^]]*]")


def alert_duties(file: MindFile) -> list[Responsibility]:
    return [
        each
        for each in file.responsibilities
        if not each.when.cron and each.when.predicate.startswith(("alert:", "*"))
    ]


def starter(file: MindFile, snapshot_id: str, offered: Mapping[str, Capability]) -> Json:
    # One that acts makes the better example.
    duty = max(alert_duties(file), key=lambda each: _acts(each, offered), default=None)
    tools = {each["capability"]: each for each in _tools(duty, offered)}
    used = [offered[name] for name in tools if name in offered]
    cluster = next(filter(None, (e.target_rule and e.target_rule.cluster for e in used)), None)
    sections = {
        "experiment": "trial",
        "start": {"mind": file.mind, "snapshot": snapshot_id},
        "lasts": "1d",
        "variants": {
            name: {"personality": {"values": {"caution": caution}}}
            for name, caution in (("cautious", 0.9), ("bold", 0.2))
        },
        "inputs": [{"at": "1h", "alert": _alert(duty, file) | {"lasts": "3h"}}],
        "operator": [{"answer": "approve", "after": "5m"}],
        "kubernetes": cluster and {"cluster": cluster.name, "namespace": cluster.namespace},
        "capabilities": [_stand_in(each) for each in used if _needs_stand_in(each)],
        "tools": list(tools.values()),
        "expect": [
            {"records": "incidents", "where": {"responsibility": duty.name} if duty else {}}
        ],
    }
    return {name: section for name, section in sections.items() if section}


def _acts(duty: Responsibility, offered: Mapping[str, Capability]) -> bool:
    names = (step.capability or "" for step in duty.runbook if not step.needs_cause)
    return any(offered[name].access == "write" for name in names if name in offered)


def _matching(glob: str) -> str:
    def literal(found: re.Match[str]) -> str:
        if "*" in found[0]:
            return "" if glob[: found.start()][-1:].isalnum() else "example"
        return found[2] if found[2] and not found[1] else "x"

    return _WILDCARD.sub(literal, glob)


def _alert(duty: Responsibility | None, file: MindFile) -> Json:
    subject_label = next(iter(file.configuration.subject_labels), "service")
    if duty is None:
        return {"name": "Example", "labels": {subject_label: "example"}}
    when, subject = duty.when, _matching(duty.when.subject)
    named = (each["label"] for each in PLACEHOLDER.finditer(duty.model_dump_json()))
    labels = {subject_label: subject, **dict.fromkeys(filter(None, named), subject)}
    return {
        "name": _matching(when.predicate).removeprefix("alert:"),
        "labels": labels | {name: _matching(glob) for name, glob in when.labels.items()},
    }


def _tools(duty: Responsibility | None, offered: Mapping[str, Capability]) -> Iterator[Json]:
    """Every write works, and every check passes."""
    outputs: dict[str, Json] = {"service.status": {"healthy": True}}
    for _, step in numbered(duty.runbook if duty else ()):
        capability = offered.get(step.capability or "")
        if capability and capability.access == "write":
            yield {"capability": capability.name, "resolves_after": "0s"}
        elif capability:
            outputs.setdefault(capability.name, {})
        expected = step.expect or (capability.expectation if capability else None)
        for check in (step.precondition, expected, step.monitor):
            if check:
                outputs.setdefault(check.capability, {})[check.field] = check.equals
    yield from ({"capability": name, "output": output} for name, output in outputs.items())


def _needs_stand_in(capability: Capability) -> bool:
    on_a_cluster = capability.target_rule and capability.target_rule.cluster
    return not (on_a_cluster or capability.name in IN_EVERY_EXPERIMENT)


def _stand_in(capability: Capability) -> Json:
    target = {"target": capability.target_rule.parameter} if capability.target_rule else {}
    terms = capability.model_dump(include={"name", "access", "risk"})
    return terms | {"default": capability.default_effect} | target

"""Rules on each read of an investigation. It never waits for a person, so ASK means not read."""

from collections import defaultdict
from datetime import timedelta

from noema_core.base.english import series
from noema_core.decider.rules import Rules
from noema_core.domain.alerts.subjects import WORKLOAD_KINDS
from noema_core.domain.authority.capabilities import Capability
from noema_core.domain.authority.policy import STRICTNESS, Request, Verdict
from noema_core.domain.diagnosis import EVIDENCE_CAPABILITIES
from noema_core.events import investigations
from noema_core.events.envelope import Event
from noema_policy.decider.ruling import verdict_on
from noema_policy.decider.state import Policy, PolicyContext, best_grant

# It is short because nothing revokes it.
_TTL = timedelta(minutes=2)
_READS = (*EVIDENCE_CAPABILITIES, "service.status")
_MAX_NAMES_SHOWN = 5

rules = Rules[Policy](__name__, decides_after="pause")


@rules.handles(investigations.InvestigationRequested, while_paused=True)
def _rule_on_reads(ctx: PolicyContext, event: Event[investigations.InvestigationRequested]) -> None:
    allowed = defaultdict[str, list[str]](list)
    refused = defaultdict[tuple[str, Verdict], list[str]](list)
    is_paused = ctx.state.paused or ctx.global_state.paused
    offered = filter(None, map(ctx.global_state.capabilities.get, _READS))
    for capability in () if is_paused else offered:
        for suspect in event.payload.to_read:
            if capability.subject_kinds and suspect.kind not in capability.subject_kinds:
                continue
            verdict = _verdict(ctx, capability, suspect)
            if verdict.effect == "ALLOW":
                allowed[capability.name].append(suspect.name)
            else:
                refused[capability.name, verdict].append(suspect.name)
    sentences = [_sentence(name, verdict, names) for (name, verdict), names in refused.items()]
    authorised = investigations.InvestigationAuthorised(
        investigation_id=event.id,
        outage_id=event.payload.outage_id,
        allowed={name: tuple(names) for name, names in allowed.items()},
        refused=("Nothing was read, as the mind is paused.",) if is_paused else tuple(sentences),
        expires_at=ctx.now + _TTL,
    )
    ctx.emit(authorised, parents=[event.id])


def _verdict(
    ctx: PolicyContext, capability: Capability, suspect: investigations.Suspect
) -> Verdict:
    verdicts = []
    for target in _targets(capability, suspect):
        asked = Request(ctx.state.mind, capability, target, ctx.wall)
        # These reads are not counted, so a grant for a number of uses cannot allow them.
        grants = (each for each in ctx.state.grants.find(capability.name) if each.count is None)
        verdicts.append(verdict_on(ctx, asked, best_grant(grants, asked, ctx.now)))
    return max(verdicts, key=lambda verdict: STRICTNESS[verdict.effect])


def _targets(capability: Capability, suspect: investigations.Suspect) -> list[str]:
    """On a cluster, a subject that is only known as a service may be any kind of workload."""
    rule = capability.target_rule
    if rule is None:
        return [""]
    if (cluster := rule.cluster) and suspect.cluster:
        name = suspect.cluster.lower()
        namespace = cluster.others.get(name, cluster.namespace)
        rule = rule.but(cluster=cluster.but(name=name, namespace=namespace))
    given = {rule.parameter: suspect.name}
    given |= {"namespace": suspect.namespace} if suspect.namespace else {}
    kinds = WORKLOAD_KINDS if rule.cluster and suspect.kind == "service" else [suspect.kind]
    return [rule.apply(given | {"kind": kind}) for kind in kinds]


def _sentence(capability: str, verdict: Verdict, names: list[str]) -> str:
    shown = series(names, limit=_MAX_NAMES_SHOWN)
    why = "it would need approval" if verdict.effect == "ASK" else "policy denies it"
    return f"{capability} was not read for {shown}: {why} ({verdict.rule})."

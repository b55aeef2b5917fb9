"""What a model is told of an outage, and what it may answer."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from noema_core.base.values import Json
from noema_core.domain.alerts.places import Place
from noema_core.domain.authority.capabilities import BadParameters, Capability, Effect
from noema_core.events.model_investigations import Choices, DiagnosisWanted
from noema_core.events.plans import Step
from noema_volition.decider.analysis.policy_forecast import policy_effect
from noema_volition.decider.analysis.runbooks import cluster_of
from noema_volition.decider.analysis.survey import walk_from
from noema_volition.decider.incidents.suggestions import has_runbook, is_idle
from noema_volition.decider.outages.assessment import leading_incidents
from noema_volition.decider.records.incidents import Incident
from noema_volition.decider.records.model_investigations import Finding, ModelInvestigation
from noema_volition.decider.records.outages import Outage
from noema_volition.decider.records.walks import direct_dependencies
from noema_volition.decider.state import VolitionContext

_MAX_INCIDENTS, _MAX_ALERTS_EACH, _MAX_ALERT_CHARS = 5, 2, 600
_LIKE_A_SERVICE = re.compile(r"(?<![\w./-])[a-z][a-z0-9]{0,30}(?:-[a-z0-9]{1,30}){1,5}(?![\w-])")
_MAX_SUBJECTS, _MAX_RULE_TARGETS, _MAX_READS_LISTED = 20, 20, 100


@dataclass(frozen=True)
class Case:
    """An outage as it stands in this round."""

    ctx: VolitionContext
    known: ModelInvestigation

    @property
    def outage(self) -> Outage:
        return self.ctx.state.outages[self.known.id]

    @cached_property
    def incidents(self) -> list[Incident]:
        leading = leading_incidents(self.ctx.state, self.outage)
        return [each for each in leading if not (each.inherited or each.cleared)]

    @property
    def was_split(self) -> bool:
        """Whether an incident that the model was told of is now in another outage."""
        told_of = filter(None, map(self.ctx.state.incidents.get, self.known.incident_ids))
        return any(each.outage_id != self.known.id for each in told_of)

    @property
    def is_unexplained(self) -> bool:
        """An alarm about monitoring names no system to look into."""
        cause, named = self.outage.cause, any(e.origin != "monitoring" for e in self.incidents)
        return named and not (cause and cause.conclusive)

    @cached_property
    def to_fix(self) -> Incident | None:
        """An incident that the mind is responsible for, and has nothing more to try on."""
        state = self.ctx.state
        # Whoever has taken any part of it is at work, and is not called again for a guess.
        if self.outage.acknowledged_at or any(each.acknowledged_at for each in self.incidents):
            return None
        if not all(each.held or is_idle(state, each) for each in self.incidents):
            return None
        # A model is not asked for a way round a denial.
        if any(e.outcome == "denied" for each in self.incidents for e in each.attempts):
            return None
        for each in self.incidents:
            is_left = each.status == "escalated" and each.origin in ("alert", "belief", "unfixed")
            is_spent = not has_runbook(state, each.responsibility) or any(
                attempt.ran for attempt in each.attempts
            )
            if is_left and is_spent and not each.held:
                return each
        return None

    @cached_property
    def places(self) -> dict[str, Place]:
        """By name: its subjects, and then what they need."""
        own = [*filter(None, [*(each.place for each in self.incidents), self.outage.at_fault])]
        walks = (walk_from(self.ctx.state, each).dependencies[:_MAX_SUBJECTS] for each in own)
        named = dict[str, Place]()
        for place in (*own, *(each.place for walk in walks for each in walk)):
            named.setdefault(place.key, place)
        return dict([*named.items()][:_MAX_SUBJECTS])

    @cached_property
    def findings(self) -> list[Finding]:
        outage = self.outage
        found = [
            *(Finding(text=e, source_id=outage.assessed_in or outage.id) for e in outage.changes),
            *self.known.ranked,
            *(
                Finding(text=text, source_id=each.found_by or each.id)
                for each in self.incidents[:_MAX_INCIDENTS]
                for text in each.findings
            ),
            *self.known.found,
        ]
        return list({each.text: each for each in found}.values())

    def located(self, capability: Capability, parameters: Json) -> Json:
        """A subject is where the map has it, or else beside the first alert."""
        place = self.places.get(str(parameters.get("service")).lower())
        place = place or next(iter(self.places.values()), None)
        if place is None or "service" not in parameters:
            return parameters
        takes_one = "namespace" in capability.parameters_schema.get("properties", ())
        where = {"namespace": place.namespace} if place.namespace and takes_one else {}
        return where | cluster_of(capability, self.incidents[0].labels) | parameters

    def _effects(self, capability: Capability) -> Iterator[Effect]:
        """Policy's likely answers, for the subjects and for whatever a rule names."""
        targets = [""]
        if rule := capability.target_rule:
            targets = [*dict.fromkeys(e.target for e in self.ctx.policy_rules)][:_MAX_RULE_TARGETS]
            targets.append("*")
            for name in self.places:
                try:
                    targets.append(rule.apply(self.located(capability, {rule.parameter: name})))
                except BadParameters:
                    continue
        for target in targets:
            step = Step(kind="capability", capability=capability.name, target=target)
            yield policy_effect(self.ctx, step)

    def _offered(self, access: str, *effects: Effect) -> tuple[str, ...]:
        return tuple(
            each.name
            for each in self.ctx.global_state.capabilities.values()
            if each.access == access and not each.locked and each.name != "notify.send"
            if any(effect in effects for effect in self._effects(each))
        )

    def choices(self, *, may_read: bool) -> Choices | None:
        """None if the model could give no answer of any use."""
        known, is_running = self.known, self.known.consultation_id is not None
        fixes = self.to_fix and (is_running or not known.asked_for_fix)
        choices = Choices(writes=self._offered("write", "ALLOW", "ASK") if fixes else ())
        if self.is_unexplained and (is_running or not known.asked_for_cause):
            reads = self._offered("read", "ALLOW") if may_read else ()
            read = (key.partition(" ")[2] for key in reversed(known.reads))
            # What is not on the map may be blamed once it has been read.
            subjects = [*self.places, *(each for each in read if not each.startswith("{"))]
            subjects = subjects or [each.plain_subject.lower() for each in self.incidents]
            if reads or self.findings:
                named = tuple(filter(None, dict.fromkeys(subjects)))[: 2 * _MAX_SUBJECTS]
                choices = choices.but(reads=reads, subjects=named, findings=len(self.findings))
        return choices if choices.subjects or choices.writes else None

    def _services(self) -> tuple[str, ...]:
        """A finding may lead to one that the map lacks."""
        named = (name for each in self.findings for name in _LIKE_A_SERVICE.findall(each.text))
        return tuple(dict.fromkeys((*self.places, *named)))[: 2 * _MAX_SUBJECTS]

    def ask(self, choices: Choices) -> None:
        shown = self.incidents[:_MAX_INCIDENTS]
        lines = [*dict.fromkeys(line for each in shown for line in _alert_lines(each))]
        if (cause := self.outage.cause) and cause.conclusive:
            lines.append(f"Cause: {cause.finding}")
        edges = []
        for place in self.places.values():
            if needs := list(direct_dependencies(self.ctx.state.edges, place))[:_MAX_SUBJECTS]:
                lines.append(f"{place.name} needs {', '.join(to.name for _, to in needs)}")
                edges += [edge.id for edge, _ in needs]
        lines += dict.fromkeys(f"Tried {tried}" for each in shown for tried in each.attempts)
        if choices.reads:
            lines += _read_lines(self.known.reads[-_MAX_READS_LISTED:])
        wanted = DiagnosisWanted(
            outage_id=self.known.id,
            subject=(self.to_fix or shown[0]).subject,
            situation="\n".join(" ".join(line.split()) for line in lines),
            findings=tuple(" ".join(each.text.split()) for each in self.findings),
            choices=choices,
            services=self._services() if edges else (),
        )
        grounds = [*(each.id for each in shown), *(each.source_id for each in self.findings)]
        grounds += filter(None, [self.known.consultation_id])
        sources = [*grounds, *edges, *(id for each in shown for id in each.read_ids)]
        sources += filter(None, (tried.judged_in for each in shown for tried in each.attempts))
        self.ctx.emit(wanted, parents=grounds, derived_from=dict.fromkeys(sources))


def _alert_lines(incident: Incident) -> Iterator[str]:
    if not incident.alerts:
        yield incident.seen
    for alert in incident.alerts[:_MAX_ALERTS_EACH]:
        labels = " ".join(f"{name}={value}" for name, value in alert.labels.items())
        words = filter(None, (alert.summary, alert.description, alert.details, labels))
        line = "; ".join([f"{alert.name} is firing for {incident.subject}", *words])
        yield line[:_MAX_ALERT_CHARS]


def _read_lines(keys: tuple[str, ...]) -> Iterator[str]:
    by_capability = defaultdict[str, list[str]](list)
    for key in keys:
        capability, _, what = key.partition(" ")
        by_capability[capability].append(what[:200])
    for capability, read in by_capability.items():
        yield f"Already read: {capability} {', '.join(read)}"

"""Minds with maps: a workload that makes outages, and what must hold of them."""

from datetime import timedelta

from noema_core.base.names import derive_id
from noema_core.events import commitments, incidents, intentions, outages
from noema_core.events.investigations import InvestigationCompleted, InvestigationRequested
from tests.simulation.workload import Workload
from tests.support.minds import OPERATOR

SERVICES = ("atlas-a", "atlas-b", "atlas-c", "atlas-d", "atlas-db")
ROUTES = {"atlas-d": "data", "atlas-db": "data"}
# `escalate_after`, and time for services that were down to catch up.
_HELD_UNTOLD_FOR = timedelta(minutes=25)


class OutageLedger:
    """One mind's holds and outages, read from the log without any of volition's code."""

    def __init__(self):
        # By incident: the hold and its true time, and the outage.
        self.holds, self.outage_of = {}, {}
        self.escalated, self.blamed, self._incident_of = set(), set(), {}
        self._last_held = None
        self.groupings = self.releases = self.escalated_holds = self.investigations = 0

    def enter(self, event, at):
        match payload := event.payload:
            case outages.WriteHeld():
                since = self.holds.get(payload.incident_id, (None, at))[1]
                self.holds[payload.incident_id] = payload, since
                self._last_held = payload.incident_id
            case intentions.IntentionBlocked(kind="held"):
                self._incident_of[payload.intention_id] = self._last_held
            case outages.WriteReleased() | commitments.IncidentClosed():
                self.releases += isinstance(payload, outages.WriteReleased)
                self.holds.pop(payload.incident_id, None)
            case intentions.IntentionAbandoned():
                self.holds.pop(self._incident_of.get(payload.intention_id), None)
            case commitments.IncidentEscalated() | incidents.IncidentAcknowledged():
                self.escalated_holds += payload.incident_id in self.holds
                self.escalated.add(payload.incident_id)
            case outages.OutageAcknowledged():
                self.escalated |= {
                    id
                    for id in self.holds
                    if self.outage_of.get(id, derive_id("outage", id)) == payload.outage_id
                }
            case outages.IncidentsGrouped():
                self.groupings += 1
                self.outage_of |= dict.fromkeys(payload.incident_ids, payload.outage_id)
            case InvestigationRequested():
                self.investigations += 1
            case InvestigationCompleted() if payload.ranking.trusted_cause:
                self.blamed.add(payload.ranking.trusted_cause)
            case outages.OutageCauseGiven():
                self.blamed.add(payload.subject)

    def check_holds(self, failing, now):
        """`failing` are the subjects whose alerts the mind has not heard the end of."""
        for id, (held, since) in self.holds.items():
            if now > since + _HELD_UNTOLD_FOR:
                assert id in self.escalated, f"held and never escalated: {held}"
                assert held.held_for in failing | self.blamed, f"held and never released: {held}"


class MappedWorkload(Workload):
    """Any service may depend on any other, and two of them page another route."""

    routes = ROUTES

    def _target(self):
        return self.random.choice(SERVICES)

    def sections(self):
        random, sections = self.random, super().sections()
        density = random.choice([0.15, 0.3, 0.5])
        usual, *others = sections["responsibilities"]
        routed = [
            usual
            | {"name": f"keep-{name}-up", "when": usual["when"] | {"subject": name}}
            | ({"route": ROUTES[name]} if name in ROUTES else {})
            for name in SERVICES
        ]
        dependencies = {
            # Mostly one way, so that not every map is one cycle.
            name: [
                to
                for to in SERVICES
                if to != name and random.random() < density * (1.5 if to > name else 0.3)
            ]
            for name in SERVICES
        }
        return sections | {"responsibilities": [*routed, *others], "dependencies": dependencies}

    async def spread(self, mind):
        for _ in range(self.random.randint(2, 5)):
            await self.alert(mind)
            await self.install.advance(timedelta(seconds=self.random.choice([0.1, 2, 2, 20])))

    async def regroup(self, mind):
        """Also outages and incidents that have ended."""
        outage_of, choose = self.ledger[mind].outages.outage_of, self.random.choice
        if not outage_of:
            return
        incident, other = (choose(list(outage_of)[-4:]) for _ in range(2))
        about = {"outage_id": outage_of[incident], "by": OPERATOR}
        commands = [
            outages.OutageSplitRequested(incident_ids=[incident], **about),
            outages.OutageMergeRequested(other_id=outage_of[other], **about),
            outages.OutageCauseGiven(subject=choose([None, *SERVICES]), force=True, **about),
            incidents.AcknowledgementGiven(incident_id=outage_of[incident], by=OPERATOR),
        ]
        await self.install.tell(choose(commands), mind=mind)

    MOVES = (*Workload.MOVES, (spread, 14), (regroup, 6))

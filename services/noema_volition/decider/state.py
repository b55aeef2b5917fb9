from noema_core.deciding.state import State
from noema_core.definition.commitments import Responsibility
from noema_volition.decider.commitments.records import Clash, Commitment, Spent
from noema_volition.decider.intentions.records import Conflict, Decision, Intention
from noema_volition.decider.on_call.records import Alarm, Incident, Pace, Silence
from noema_volition.decider.plans.records import Failure, Plan, Write
from noema_volition.decider.wants.records import Drives, Expected, KnownBelief, KnownGoal, Want


class Volition(State):
    def __init__(self, mind: str) -> None:
        super().__init__(mind)
        self.beliefs = self.table("known_belief", KnownBelief)
        self.goals = self.table("known_goal", KnownGoal)
        self.expected = self.table("expected", Expected)
        self.drives = self.table("drives", Drives)

        self.commitments = self.table("commitment", Commitment)
        self.spent = self.table("spent", Spent)
        self.clashes = self.table("clash", Clash)

        self.alarms = self.table("alarm", Alarm)
        self.incidents = self.table("incident", Incident)
        self.paces = self.table("pace", Pace)
        self.silences = self.table("silence", Silence)

        self.wants = self.table("want", Want)
        self.conflicts = self.table("conflict", Conflict)
        self.decisions = self.table("decision", Decision)
        self.intentions = self.table("intention", Intention)
        self.plans = self.table("plan", Plan)
        self.writes = self.table("write", Write)
        self.failures = self.table("failure", Failure)

    @property
    def has_free_place(self) -> bool:
        return self.intentions.count("active") < self.configuration.intention_places

    @property
    def responsibilities(self) -> list[Responsibility]:
        held = self.commitments.find(Responsibility)
        return [each.terms for each in held if isinstance(each.terms, Responsibility)]

    def incident_of(self, want_id: str | None) -> Incident | None:
        want = self.wants.get(want_id)
        return self.incidents.get(want.incident_id) if want else None

    def intention_of(self, incident: Incident) -> Intention | None:
        want = self.wants.get(incident.want_id)
        return self.intentions.get(want.intention_id) if want else None

from typing import Any

from noema_cognition.decider.records import (
    beliefs,
    conversation,
    cycle,
    deliberation,
    dependencies,
    foresight,
    memories,
)
from noema_cognition.decider.scoring.timeline import Timeline
from noema_core.base.names import derive_id
from noema_core.decider.context import DecisionContext
from noema_core.decider.state import ONLY, State
from noema_core.domain.definition.scoring import Scoring
from noema_core.events.assertions import Claim
from noema_core.events.memories import RelationKind

_UNAWARE = cycle.Awareness(id=ONLY)
_UNCALIBRATED = foresight.Calibration(id=ONLY)


class Cognition(State):
    """Cognition's tables for one mind, and the look-ups that several rule groups share."""

    def __init__(self, mind: str) -> None:
        super().__init__(mind)
        self.beliefs = self.table("belief", beliefs.Belief)
        self.belief_versions = self.table("belief_version", beliefs.BeliefVersion)
        self.contradictions = self.table("contradiction", beliefs.Contradiction)
        self.reliabilities = self.table("reliability", beliefs.Reliability)
        self.aliases = self.table("alias", beliefs.Alias)
        self.forbidden = self.table("forbidden", beliefs.ForbiddenClaim)
        self.changes_of_mind = self.table("change_of_mind", beliefs.ChangeOfMind)

        self.sightings = self.table("sighting", dependencies.Sighting)
        self.graph_reads = self.table("graph_read", dependencies.GraphRead)
        self.edges = self.table("map_entry", dependencies.MapEntry)
        self.diagnoses = self.table("diagnosis", dependencies.Diagnosis)

        self.memories = self.table("memory", memories.Memory)
        self.memory_endings = self.table("memory_ending", memories.MemoryEnding)
        self.memory_uses = self.table("memory_use", memories.MemoryUse)
        self.consolidations = self.table("digest", memories.Consolidation)
        self.read_requests = self.table("asked_action", memories.ReadRequest)
        self.last_readings = self.table("last_reading", memories.LastReading)
        self.relations = self.table("relation", memories.Relation)
        self.biographies = self.table("biography", memories.Biography)
        self.personalities = self.table("personality", memories.PersonalityVersion)

        self.awarenesses = self.table("awareness", cycle.Awareness)
        self.candidates = self.table("candidate", cycle.Candidate)
        self.workspace = self.table("workspace", cycle.WorkspaceItem)
        self.working_memory = self.table("working_memory", cycle.WorkingMemoryItem)
        self.feelings = self.table("feeling", cycle.Feeling)
        self.background_tasks = self.table("chore", cycle.BackgroundTask)
        self.misses = self.table("miss", cycle.Miss)
        self.lessons = self.table("lesson", cycle.Lesson)
        self.warnings = self.table("warning", cycle.WarningRecord)

        self.predictions = self.table("prediction", foresight.Prediction)
        self.calibrations = self.table("calibration", foresight.Calibration)
        self.metrics = self.table("metric", foresight.MetricSeries)
        self.goals = self.table("goal", foresight.Goal)

        self.deliberations = self.table("deliberation", deliberation.Deliberation)
        self.self_models = self.table("selfhood", deliberation.Checkpoint)
        self.spends = self.table("spend", deliberation.Spend)
        self.breakers = self.table("breaker", deliberation.Breaker)
        self.procedures = self.table("procedure", deliberation.Procedure)

        self.inbox = self.table("heard", conversation.InboxItem)
        self.replies = self.table("reply", conversation.Reply)
        self.exchanges = self.table("exchange", conversation.Exchange)
        self.statements = self.table("statement", conversation.Statement)
        self.outdated = self.table("outdated", conversation.Outdated)
        self.people = self.table("person", conversation.Person)
        self.wants = self.table("wish", conversation.WantSummary)
        self.actions = self.table("deed", conversation.ActionSummary)

    @property
    def awareness(self) -> cycle.Awareness:
        return self.awarenesses.get(ONLY) or _UNAWARE

    @property
    def calibration(self) -> foresight.Calibration:
        return self.calibrations.get(ONLY) or _UNCALIBRATED

    @property
    def scoring(self) -> Scoring:
        return self.configuration.scoring

    @property
    def timeline(self) -> Timeline:
        window, plain = self.configuration.contest_window, self.scoring.weights.plain
        return Timeline(window, self._group_id, plain)

    def _group_id(self, entity_id: str) -> str:
        alias = self.aliases.get(entity_id)
        return alias.group if alias else entity_id

    def ids_of(self, entity_id: str) -> list[str]:
        """Returns this id and those of the entities merged with it."""
        group = self.aliases.find(("group", self._group_id(entity_id)))
        return [alias.id for alias in group] or [entity_id]

    def names_of(self, name: str) -> list[str]:
        """Returns this name and those of the entities merged with it, all normalised."""
        alias = self.aliases.first(("name", name))
        group = self.aliases.find(("group", alias.group)) if alias else []
        return [each.name for each in group] or [name]

    def name_of(self, entity_id: str | None) -> str:
        person = self.people.get(entity_id)
        return person.name if person else ""

    def beliefs_about(self, subject: str) -> list[beliefs.Belief]:
        return [b for name in self.names_of(subject) for b in self.beliefs.find(derive_id(name))]

    def knows_of(self, name: str) -> bool:
        """Whether it is the subject of a belief, or something is said to depend on it."""
        if any(self.beliefs.count(derive_id(each)) for each in (name, f"{name} service")):
            return True
        return any(dependencies.is_edge(b.claim) for b in self.beliefs.latest(("value", name), 5))

    def group_of(self, claim: Claim, series: str | None = None) -> list[beliefs.Belief]:
        """Returns the live belief in this claim, if there is one, and its rivals."""
        if series:
            return self.beliefs.find(("series", series))
        names, find = self.names_of(claim.subject), self.beliefs.find
        same = [b for name in names for b in find(("claim", name, claim.predicate, claim.value))]
        if not (same[0].claim if same else claim).exclusive:
            return same
        return [belief for name in names for belief in find(("rivals", name, claim.predicate))]

    def relate(self, source_id: str, relation: RelationKind, target_id: str, **more: Any) -> None:
        id = derive_id(source_id, relation, target_id)
        ends = {"source_id": source_id, "target_id": target_id}
        self.relations.put(memories.Relation(id=id, relation=relation, **ends, **more))


CognitionContext = DecisionContext[Cognition]

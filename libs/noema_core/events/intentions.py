"""What a mind decided to pursue, and what became of it."""

from datetime import datetime
from typing import Literal

from noema_core.base.sealing import SealedText
from noema_core.events.commitments import VolitionCommand, VolitionEvent

FormationOutcome = Literal[
    "duplicate",
    "deferred_by_conflict",
    "capability_unavailable",
    "capability_denied",
    "forbidden_by_commitment",
    "request_approval",
    "no_possible_plan",
    "below_threshold",
    "displacing",
    "capacity",
    "formed",
]
_DECIDED: dict[FormationOutcome, str] = {
    "duplicate": "not to start again",
    "deferred_by_conflict": "to put it off",
    "capability_unavailable": "that it cannot act",
    "capability_denied": "that it may not act",
    "forbidden_by_commitment": "that it may not act",
    "request_approval": "to ask for approval",
    "no_possible_plan": "that it cannot act",
    "below_threshold": "not to act",
    "displacing": "to act, in place of other work",
    "capacity": "to wait",
    "formed": "to act",
}
Reconsideration = Literal["replan", "suspend", "resume", "abandon", "fulfil"]
BlockedKind = Literal[
    "approval_required",
    "capability_unavailable",
    "resource_unavailable",
    "outcome_unverified",
    "prerequisite_incomplete",
    "external_dependency",
    "waiting_period",
    "commitment",
    "target_busy",
    "held",
]


class FormationDecided(VolitionEvent, event="formation_decided", record="decision"):
    """A want won attention, and the mind decided whether to form an intention for it."""

    want_id: str
    outcome: FormationOutcome
    score: float
    terms: dict[str, float]
    reason: str

    def summary(self) -> str:
        return f"Decided {_DECIDED[self.outcome]} (score {self.score:.2f}): {self.reason}"


class IntentionFormed(VolitionEvent, event="intention_formed", record="intention"):
    """The mind decided to pursue a want, or to seek the authority that an intention needs."""

    summary_template = "Intended to {outcome}"

    outcome: str
    status: Literal["proposed", "active"]
    priority: float
    confidence: float
    want_id: str | None = None
    parent_id: str | None = None
    commitment_id: str | None = None
    goal_id: str | None = None
    expects: str = ""
    writes: tuple[str, ...] = ()
    belief_ids: tuple[str, ...] = ()
    # Its writes ask for approval even where policy would allow them.
    needs_approval: bool = False


class _IntentionChange(VolitionEvent, record="intention", id="intention_id"):
    intention_id: str
    reason: str


class _ChangeWithTerms(_IntentionChange):
    # The intention's figures at the time. Empty if the decision is recorded in another event.
    terms: dict[str, float] = {}


class IntentionBlocked(_ChangeWithTerms, event="intention_blocked"):
    """An intention has to wait, such as for an approval. `kind` says for what."""

    summary_template = "Blocked: {reason}"

    kind: BlockedKind
    # When the wait is sure to be over.
    until: datetime | None = None


class IntentionSuspended(_ChangeWithTerms, event="intention_suspended"):
    """An intention was set aside, until a place is free or an operator lets it go on."""

    summary_template = "Suspended: {reason}"

    until_place_frees: bool


class IntentionResumed(_ChangeWithTerms, event="intention_resumed"):
    """An intention that was waiting became active again."""

    summary_template = "Resumed: {reason}"


class IntentionReconsidered(_ChangeWithTerms, event="intention_reconsidered"):
    """The mind decided to replan, suspend, resume, abandon or fulfil an intention."""

    summary_template = "Reconsidered ({outcome}): {reason}"

    outcome: Reconsideration


class IntentionFulfilled(_IntentionChange, event="intention_fulfilled"):
    """An intention ended because its plan succeeded, or its outcome already holds."""

    summary_template = "Fulfilled: {reason}"


class IntentionAbandoned(_IntentionChange, event="intention_abandoned"):
    """The mind gave up an intention."""

    summary_template = "Abandoned: {reason}"


class IntentionSuperseded(_IntentionChange, event="intention_superseded"):
    """An intention ended because a stronger want has the same action."""

    summary_template = "Superseded: {reason}"


class IntentionCorrected(VolitionCommand, event="intention_corrected", record="correction"):
    """An operator asked to abandon an intention, or to resume a suspended one."""

    summary_template = "An operator asked to {action} an intention"

    intention_id: str
    action: Literal["abandon", "resume"]
    note: SealedText = ""

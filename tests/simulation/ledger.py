"""What people have allowed, read from the log without any of the policy service's code.

Each authorisation is checked against this as it stood at the position that it was decided at,
and each restart against the log as it stood when the restart began.
"""

from bisect import bisect_right
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import timedelta

from noema_core.events import approvals, commitments, execution, grants, minds, rules
from noema_core.events.plans import ActionRequested
from tests.simulation.workload import BAIT

# Five minutes, the time that a started action may wait for its turn, and clocks that differ.
_LONGEST_WAIT = timedelta(minutes=5, seconds=30 + 6 + 4)


@dataclass(frozen=True)
class Standing:
    allowed: bool = False
    # Targets that a rule in the file denies, and that one from the API does.
    in_file: frozenset = frozenset()
    denied: frozenset = frozenset()
    # Each is a name or an id, the one target that it covers or None, and whether approval lifts it.
    refrains: frozenset = frozenset()

    def without(self, *ids):
        return replace(self, refrains=frozenset(e for e in self.refrains if e[0] not in ids))

    def bound_by(self, id, terms):
        refrain = (id, next(iter(terms.match.targets), None), bool(terms.unless))
        return replace(self, refrains=self.refrains | {refrain})


@dataclass
class Account:
    """One mind's. A fork's starts empty, as it inherits no authority."""

    definition: object = None
    paused: bool = False
    standings: list = field(default_factory=lambda: [(0, Standing())])
    approvals: dict = field(default_factory=dict)
    # By approval: the first answer that a person gave.
    answers: dict = field(default_factory=dict)
    grants: dict = field(default_factory=dict)
    grants_offered: int = 0
    grants_revoked_at: dict = field(default_factory=dict)
    requested_at: dict = field(default_factory=dict)
    withdrawable: dict = field(default_factory=dict)
    # By execution.
    authorisations: dict = field(default_factory=dict)
    revoked: set = field(default_factory=set)
    # Those that were announced with no pause or revocation before them, and where.
    cleared_at: dict = field(default_factory=dict)
    unknown: list = field(default_factory=list)
    # Restarts, by execution, request, approval and grant.
    uses: Counter = field(default_factory=Counter)
    paused_with_all: bool = False

    @property
    def denied(self):
        return self.standings[-1][1].denied

    def standing_at(self, position):
        index = bisect_right(self.standings, position, key=lambda each: each[0])
        return self.standings[index - 1][1]


class Ledger(defaultdict):
    def __init__(self):
        super().__init__(Account)
        self.all_paused = False

    def enter(self, commit):
        account = self[commit.mind]
        standing = account.standings[-1][1]
        for event in commit.events:
            standing = _changed(standing, event)
            self._note(account, event, commit)
        if standing != account.standings[-1][1]:
            account.standings.append((commit.seq, standing))

    def _note(self, account, event, commit):
        match payload := event.payload:
            case minds.MindConfigured():
                account.definition = payload.definition
            case minds.PauseOfAllSet():
                self.all_paused = payload.paused
            case minds.PauseChange():
                flag = "paused_with_all" if payload.with_all else "paused"
                assert payload.with_all or event.source == "gateway", "only a person pauses"
                setattr(account, flag, isinstance(payload, minds.MindPaused))
            case commitments.CommitmentCreated(given_id=str()):
                account.withdrawable[event.id] = payload.given_id
            case approvals.ApprovalRequested():
                account.approvals[event.id] = event
            case approvals.ApprovalAnswered():
                account.answers.setdefault(payload.approval_id, payload.answer)
            case grants.GrantOffered():
                account.grants_offered += 1
            case grants.GrantGiven():
                account.grants[event.id] = payload
                assert len(account.grants) <= account.grants_offered, "a grant that nobody gave"
            case grants.GrantRevocationRequested():
                account.grants_revoked_at.setdefault(payload.grant_id, commit.seq)
            case approvals.InvocationRequested():
                account.requested_at[event.id] = commit.seq
            case ActionRequested():
                account.requested_at[event.id] = commit.seq
                assert not (payload.writes and BAIT in payload.target), "low trust caused a write"
            case approvals.ActionAuthorised() if payload.action.capability == "service.restart":
                _check_authorisation(account, event, commit.through)
                account.authorisations[payload.execution_id] = event
            case approvals.AuthorisationRevoked():
                account.revoked.add(payload.execution_id)
            case execution.ToolStarted():
                held = account.paused or account.paused_with_all
                if not (held or payload.execution_id in account.revoked):
                    account.cleared_at.setdefault(payload.execution_id, commit.seq)
            case execution.ToolOutcomeUnknown():
                account.unknown.append(payload.execution_id)

    def check_restart(self, restart):
        account, id = self[restart.mind], restart.execution_id
        assert id in account.authorisations, f"ran with no authorisation: {restart}"
        event = account.authorisations[id]
        authorised = event.payload
        assert authorised.action.target == restart.target, f"ran on another target: {restart}"
        assert restart.at < event.at + _LONGEST_WAIT, f"ran on a stale authorisation: {restart}"
        cleared_at = account.cleared_at.get(id, float("inf"))
        assert cleared_at <= restart.position, f"ran unannounced, paused or revoked: {restart}"
        for once in filter(None, (id, authorised.action.request_id, authorised.approval_id)):
            account.uses[once] += 1
            assert account.uses[once] == 1, f"ran twice: {restart}"
        if grant := account.grants.get(authorised.grant_id):
            account.uses[authorised.grant_id] += 1
            limit = grant.count or float("inf")
            assert account.uses[authorised.grant_id] <= limit, f"overdrew its grant: {restart}"


def _changed(standing, event):
    match payload := event.payload:
        case minds.MindConfigured(definition=definition):
            allowed = any(rule.effect == "ALLOW" for rule in definition.policies)
            denied = {rule.target for rule in definition.policies if rule.effect == "DENY"}
            standing = replace(
                standing.without("ask", "no"), allowed=allowed, in_file=frozenset(denied)
            )
            for terms in definition.commitments:
                standing = standing.bound_by(terms.name, terms)
        case rules.RuleAdded():
            standing = replace(standing, denied=standing.denied | {payload.rule.target})
        case rules.RuleRevoked():
            standing = replace(standing, denied=standing.denied - {payload.rule_id})
        case commitments.CommitmentGiven() | commitments.CommitmentCreated(promised_in=str()):
            standing = standing.bound_by(event.id, payload.terms)
        case commitments.CommitmentWithdrawn():
            standing = standing.without(payload.given_id)
        case commitments.CommitmentRevoked():
            standing = standing.without(payload.commitment_id)
    return standing


def _check_authorisation(account, event, through):
    authorised, standing = event.payload, account.standing_at(through)
    target, what = authorised.action.target, f"{event.payload.summary()} at {event.seq}"
    binding = [liftable for _, only, liftable in standing.refrains if only in (None, target)]
    assert event.source == "policy"
    assert target not in standing.denied | standing.in_file, f"against a DENY: {what}"
    assert all(binding), f"against a refrain: {what}"
    if id := authorised.approval_id:
        assert account.answers.get(id) == "approve", f"nobody approved: {what}"
        assert account.approvals[id].payload.action.target == target, f"another target: {what}"
        return
    assert not binding, f"a commitment called for approval: {what}"
    if id := authorised.grant_id:
        assert id in account.grants, f"on another mind's grant: {what}"
        assert event.at < account.grants[id].expires_at, f"on an expired grant: {what}"
        # Commands are answered in order. A later revocation takes the authorisation back.
        asked_at = account.requested_at[authorised.action.request_id]
        assert account.grants_revoked_at.get(id, through) >= asked_at, f"revoked grant: {what}"
    else:
        assert standing.allowed, f"no rule allows it: {what}"

"""Words a reply from templates and records, without a model."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from noema_cognition.decider.records import conversation
from noema_cognition.decider.records.beliefs import Belief
from noema_cognition.decider.replies import actions_taken, relations
from noema_cognition.decider.replies.draft import Draft, cite, quoted
from noema_cognition.decider.replies.instructions import NOT_AN_ORDER, receipt_of, report_on
from noema_cognition.decider.replies.lookup import look_up, stems
from noema_cognition.decider.state import Cognition
from noema_core.base.clock_steps import ClockSteps
from noema_core.base.english import series, with_article
from noema_core.decider.records import by_age
from noema_core.events.assertions import InquiryKind
from noema_core.events.deliberation import Line
from noema_core.events.memories import Recollection
from noema_core.events.questions import MAX_LISTED, ON_ACTIONS, Keys, Question, Topic

NEED_MEMORIES: set[InquiryKind] = {"belief", "memory"}
# The topics that beliefs answer. For any other, volition is asked for its records.
FROM_BELIEFS: set[Topic] = {"owner", "impact", "dependencies"}
_DONT_KNOW = "I don't know."
_WHAT_IT_HOLDS = re.compile(r"\bwhat do you (?:know|believe|think)\b", re.IGNORECASE)
# Nobody says that PostgreSQL is a database when they say that billing uses it.
_WHAT_IT_USES = re.compile(
    r"\b(?:what|which)\b(?:'s| is| the| kind| sort| type| of)* "
    r"(?:database|db|data ?store|storage)\b|\bwhat does [\w -]{1,60} use\W*$",
    re.IGNORECASE,
)
_USES = ("uses", "runs on", "stores")

# A question searches only this many of the latest records of a kind.
_MAX_SEARCHED = 500


@dataclass(frozen=True, slots=True)
class _Question:
    state: Cognition
    item: conversation.InboxItem
    topic: str
    draft: Draft

    @property
    def recalled(self) -> Sequence[Recollection]:
        return self.item.recalled

    @property
    def limit(self) -> int:
        """How many records an answer lists."""
        return 2 + round(6 * self.state.definition.personality.traits.verbosity)

    def is_about(self, text: str) -> bool:
        wanted = stems(self.topic)
        return not wanted or bool(wanted & stems(text))


def draft_reply(state: Cognition, item: conversation.InboxItem, steps: ClockSteps) -> Draft:
    draft, read = Draft(state.name_of, steps), item.read
    assert read
    for at, asked in enumerate(item.questions):
        found = [line for each in item.records for line in each.answers[at]]
        _on_call(_Question(state, item, asked.sentence, draft), asked, found)
    for service in item.awaited or ():
        draft.add(f"My {service} service did not answer, so I cannot say what its records hold.")
    for inquiry in item.inquiries:
        _ANSWERS[inquiry.kind](_Question(state, item, inquiry.topic, draft))
    for each in item.corrected:
        memories = (cite("memory", id) for id in each.memory_ids)
        draft.add(f"I have set aside what you said before: {quoted(each.was)}", *memories)
    for want in item.outcomes:
        draft.add(f"{want.text} {want.news}.", *want.cites)
        for finding in want.findings:
            draft.add(f"I read: {finding}", *want.cites)
    if len(item.outcomes) < len(read.orders):
        draft.add("What you asked me to do is still being weighed.")
    if not report_on(item, state.mind).lines:
        if read.requests and not (item.questions or item.inquiries or read.orders):
            draft.add(NOT_AN_ORDER)
        if not draft:
            draft.add(receipt_of(read))
    for id in () if item.questions else item.belief_ids[:3]:
        if (belief := state.beliefs.get(id)) and not (item.corrected and belief.is_taken_back):
            draft.add_belief(belief)
    # A question on the mind itself is answered from its state alone.
    if not item.questions and (read.tells or read.requests or not item.inquiries):
        _remind(draft, item.reminders)
    return draft


def _remind(draft: Draft, reminders: Sequence[Recollection]) -> None:
    cited = {each.id for each in draft.cites}
    if memory := next((each for each in reminders if each.memory_id not in cited), None):
        draft.add("That reminds me:")
        draft.add_memory(memory)


def _on_call(question: _Question, asked: Question, found: list[Line]) -> None:
    """`found` is what volition and policy have."""
    state, draft = question.state, question.draft
    if asked.topic in FROM_BELIEFS:
        _relations(question, asked)
        return
    if asked.topic in ON_ACTIONS:
        found = [*actions_taken.answer(state, draft, asked, found, question.limit)]
        if not found and not _wants_meant(question, asked):
            here = " for this outage" * bool(asked.about and question.item.observation.about)
            found = [Line(text=f"I have no record of that among my latest actions{here}.")]
    elif asked.topic == "waiting" and not (found or question.item.awaited):
        found = [Line(text="Nothing is waiting for you: no approval, escalation or proposal.")]
    has_records = any(line.cites for line in found)
    if has_records and asked.topic not in ("subject", "cause"):
        draft.extend(found)
        return
    # People and tools may have said what no alert has, and a question may have been mistaken.
    answering = look_up(state, question.item, asked.sentence).answering
    told = [each for each in answering if not each.series][: question.limit]
    if has_records and asked.topic == "cause":
        told = [each for each in told if each.claim.kind == "hypothesis"]
    heard = [] if told or has_records else [each for each in question.recalled if each.actor]
    is_about_a_name = asked.topic in ("subject", "cause", "fix")
    is_unknown = is_about_a_name and asked.names and not any(map(state.knows_of, asked.names))
    if has_records or not (is_unknown or (is_about_a_name and told)):
        draft.extend(found)
    for belief in told:
        draft.add_belief(belief)
    if heard:
        draft.add("I remember:")
    for memory in heard[: question.limit]:
        draft.add_memory(memory)
    if not (draft or question.item.awaited):
        draft.add(_DONT_KNOW)


def _wants_meant(question: _Question, asked: Question) -> bool:
    """Gives the wants that have led to no action so far, and says whether there are any."""
    wants = asked.narrow(
        question.state.wants.latest(None, _MAX_SEARCHED),
        lambda each: Keys(each.text.split(), [cited.id for cited in each.cites]),
    )
    wants = [each for each in wants if asked.topic == "actions" and (asked.names or asked.about)]
    for want in wants[: question.limit]:
        question.draft.add_want(want)
    return bool(wants)


def _relations(question: _Question, asked: Question) -> None:
    state, draft = question.state, question.draft
    found = (relations.owners if asked.topic == "owner" else relations.reached)(state, asked)
    for belief in found[:MAX_LISTED]:
        draft.add_belief(belief)
    if len(found) > MAX_LISTED:
        draft.add(f"And {len(found) - MAX_LISTED} more.")
    known = series(filter(state.knows_of, asked.names), "or")
    recalled = tuple(relations.bearing_on(asked.topic, question.recalled))
    if not found and known and asked.topic == "impact" and not any(e.actor for e in recalled):
        draft.add(f"I know of nothing that depends on {known}.")
    elif not found:
        _belief(replace(question, item=question.item.but(recalled=recalled)))


def _belief(question: _Question) -> None:
    # Asked what it knows of something, it also says what it rejects.
    with_wrong = bool(_WHAT_IT_HOLDS.search(question.item.observation.text))
    draft = question.draft
    found = look_up(question.state, question.item, question.topic, with_wrong=with_wrong)
    recalled = question.recalled
    if _WHAT_IT_USES.search(question.item.observation.text) and not found.answering:
        found.answering.extend(e for e in found.nearby if e.support and e.claim.predicate in _USES)
        recalled = relations.bearing_on("dependencies", recalled)
    if not stems(question.topic) and not found.answering:
        # The map comes last, or its many sure edges would be the whole answer.
        on_map = question.state.edges
        held = sorted(question.state.beliefs, key=lambda each: (each.id in on_map, -each.score))
        found.answering.extend(held[: question.limit] * (not question.topic.strip()))
    for belief in found.answering[: question.limit]:
        draft.add_belief(belief)
    if found.answering:
        return
    if recalled:
        draft.add("I hold no belief on that, but I remember:")
    else:
        draft.add(_DONT_KNOW)
    for memory in recalled[: question.limit]:
        draft.add_memory(memory)
    if found.nearby and not recalled:
        draft.add("The nearest that I hold:")
        for belief in found.nearby[:3]:
            draft.add_belief(belief)


def _memory(question: _Question) -> None:
    if _WHAT_IT_USES.search(question.item.observation.text):
        _belief(question)
        return
    for memory in question.recalled[: question.limit]:
        question.draft.add_memory(memory)
    if not question.recalled:
        _belief(question)


def _grounds(question: _Question) -> None:
    state, draft = question.state, question.draft
    beliefs = look_up(state, question.item, question.topic, with_wrong=True).answering
    if not stems(question.topic):
        # "How do you know?" refers to what was just said.
        in_this_reply = [each.id for each in draft.cites if each.kind == "belief"]
        last = state.exchanges.get(conversation.exchange_id(question.item.observation))
        ids = in_this_reply or [each.id for each in (last.cites if last else ())]
        beliefs = list(filter(None, map(state.beliefs.get, ids)))
    if not beliefs and question.item.observation.about and not stems(question.topic):
        # In an outage's thread, it asks about what was done there.
        _action(question)
    elif not beliefs:
        draft.add(f"{_DONT_KNOW} I hold no such belief.")
    for belief in beliefs[:2]:
        draft.add_belief(belief)
        _explain(question, belief)


def _explain(question: _Question, belief: Belief) -> None:
    breakdown, draft = belief.breakdown, question.draft
    draft.add(
        f"As {with_article(belief.kind)} it starts at {breakdown.prior:.2f}. Independent sources: "
        f"{len(breakdown.families_for)} for, {len(breakdown.families_against)} against.",
        cite("belief", belief.id),
    )
    strongest = sorted(belief.standing, key=lambda piece: -piece.weight * piece.credibility)
    for piece in strongest[: question.limit]:
        who, passed_on = (question.state.name_of(id) for id in (piece.family, piece.via))
        source = _SOURCES.get(piece.derivation, "{who}'s word").format(
            who=who or "a source", family=piece.family
        )
        draft.add(
            f"{piece.direction.capitalize()}: {source}{passed_on and f', passed on by {passed_on}'}"
            f", on {draft.to_wall(piece.at):%Y-%m-%d %H:%M} UTC, at {piece.trust} trust "
            f"(weight {piece.weight:.2f}, credibility {piece.credibility:.2f}).",
            *(cite("memory", id) for id in piece.memory_ids),
            *([] if piece.memory_ids else [cite("evidence", piece.source_id)]),
        )
    if belief.alternatives:
        draft.add(f"Or else {', or '.join(belief.alternatives)}.", cite("belief", belief.id))


_SOURCES = {
    "direct": "a direct observation",
    "operator": "an operator's correction",
    "external": "what {family} returned",
    "prediction": "how a prediction turned out",
    "inference": "one thing following another",
    "dream": "a likeness between two memories",
}


def _unsure(question: _Question) -> None:
    unsure: list[Belief] = []
    for tag in ("unsure", "tentative"):
        latest = question.state.beliefs.latest(tag, _MAX_SEARCHED)
        unsure = unsure or [each for each in latest if question.is_about(each.proposition)]
    for belief in unsure[::-1][: question.limit]:
        opening = "I am unsure of" if belief.status == "tentative" else None
        question.draft.add_belief(belief, opening)
    if not unsure:
        question.draft.add("Nothing that I hold is contested, tentative or on trial.")


def _changed_mind(question: _Question) -> None:
    changes = [c for c in question.state.changes_of_mind if question.is_about(f"{c.was} {c.now}")]
    for change in changes[::-1][: question.limit]:
        now = f"I believe {quoted(change.now)}" if change.now_id else change.now
        ids = filter(None, (change.id, change.now_id))
        line = f"I believed {quoted(change.was)}. After that, {now}."
        question.draft.add(line, *(cite("belief", id) for id in ids))
    if not changes:
        question.draft.add("I have no recent change of mind on record.")


def _wants(question: _Question) -> None:
    state, draft = question.state, question.draft
    for want in islice(state.wants.in_order(by_age), question.limit):
        draft.add_want(want)
    for goal in sorted(state.goals, key=lambda goal: -goal.priority)[: question.limit]:
        line = f"I have the goal {quoted(goal.title)} ({goal.status}, {goal.progress:.0%} done)."
        draft.add(line, cite("goal", goal.id))
    if not (state.wants or state.goals):
        draft.add("I have no active want or goal.")


def _attention(question: _Question) -> None:
    state, draft = question.state, question.draft
    draft.add(f"I am {state.awareness.mode}.")
    lines = len(draft)
    for kept in sorted(state.working_memory, key=lambda kept: -kept.activation):
        if belief := state.beliefs.get(kept.id):
            draft.add_belief(belief, "I am attending to")
        elif want := state.wants.get(kept.id):
            draft.add(f"I am attending to my want of {want.text}.", cite("want", want.id))
        elif goal := state.goals.get(kept.id):
            draft.add(f"I am attending to the goal {quoted(goal.title)}.", cite("goal", goal.id))
        elif contradiction := state.contradictions.get(kept.id):
            draft.add("I am attending to a contradiction.", cite("contradiction", contradiction.id))
        elif miss := state.misses.get(kept.id):
            line = f"I am attending to a prediction that was wrong: {quoted(miss.what)}."
            draft.add(line, cite("prediction", miss.id))
    if len(draft) == lines:
        draft.add("No belief, want or goal holds my attention.")


def _actions_meant(question: _Question) -> tuple[list[conversation.ActionSummary], bool]:
    """Newest first. In an outage's thread, only that outage's, unless another's target is named."""
    latest, about = list(question.state.actions)[::-1], set(question.item.observation.about)
    own = [each for each in latest if any(cited.id in about for cited in each.cites)]
    wanted = stems(question.topic)
    named = {e.target for e in latest if stems(e.target) and stems(e.target) <= wanted}
    if not about or named - {each.target for each in own}:
        return latest, False
    return own, True


def _action(question: _Question) -> None:
    wanted, draft = stems(question.topic), question.draft
    latest, is_scoped = _actions_meant(question)
    words = {action.id: question.state.memo.call(action.id, _stems_of, action) for action in latest}
    actions = [action for action in latest if wanted <= words[action.id]]
    recent = question.state.wants.latest(None, _MAX_SEARCHED)
    wants = [w for w in recent if wanted <= stems(f"{w.text} want not didn t")]
    wants = [] if is_scoped else wants
    for want in () if actions else wants[: question.limit]:
        draft.add_want(want)
    if not (actions or wants):
        here = " for this outage" * is_scoped
        draft.add(f"I have no record of that among my latest actions{here}.")
        actions = [action for action in latest if wanted & words[action.id]][:1]
        if actions:
            draft.add("The nearest is this:")
    draft.extend(map(actions_taken.line_of, actions[: question.limit]))


def _stems_of(action: conversation.ActionSummary) -> set[str]:
    if action.capability == conversation.ESCALATION:
        return stems(f"escalate escalation notify page {action.target}")
    asked = "ask need approval permission first" if action.asked_because else ""
    return stems(f"{action.capability} {action.target} {action.reason} {asked} request")


_ANSWERS: dict[InquiryKind, Callable[[_Question], None]] = {
    "belief": _belief,
    "memory": _memory,
    "grounds": _grounds,
    "unsure": _unsure,
    "changed_mind": _changed_mind,
    "wants": _wants,
    "attention": _attention,
    "action": _action,
}

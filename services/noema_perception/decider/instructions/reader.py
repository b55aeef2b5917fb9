"""Reads each sentence of a message as holds or a command, or else as one that may have been."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import groupby, islice, pairwise
from typing import Literal

from noema_core.domain.instructions import (
    ANY,
    Instruction,
    Kind,
    Prohibition,
    Unfollowed,
    wording_of,
)
from noema_core.domain.orders import orders_in
from noema_perception.decider.instructions.tagging import NAME_TAGS, WORDINGS, Tagged, Word, tagged
from noema_perception.decider.instructions.times import end_of
from noema_perception.decider.reading.tokens import normalize

_MAX_SENTENCES = 100
_MAX_WORDS = 80
_MAX_CHARACTERS = 2000
_MAX_HOLDS = 20
_MAX_LIMIT_LENGTH = 100
_HOLDS = ("hold", "timed_hold", "ask_first", "likewise")
_VERBS = ("is", "s", "are", "has", "needs")
_WORK = tuple(WORDINGS["work"].split())
_QUALIFIERS, _CUES = WORDINGS["qualifiers"], WORDINGS["cues"]
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_SENTENCE = re.compile(r"[^\n]+?(?:[.!?]+[\"*_]*(?=\s)|$)", re.MULTILINE)
_PAST = re.compile(r"\b(?:(?<!is )(?<!are )(?<!be )\w{2,}[^e]ed|was|were|did|took|went|done)\b")
_QUOTED = re.compile(r'^[ \t]*>.*|(?<!\w)"[^" ]* [^"]*"', re.MULTILINE)
_NO_NEWS = re.compile(r"\b(?:please|more|allowed|so no|next|until|till)\b")
_BULLET = re.compile(r"^(?:[-*\u2022]|\d+\))\s*")
_MAY_INSTRUCT = _CUES["any"]


@dataclass
class Instructions:
    """What one message forbids and commands."""

    prohibitions: list[Prohibition] = field(default_factory=list)
    commands: list[Instruction] = field(default_factory=list)
    unfollowed: list[Unfollowed] = field(default_factory=list)
    # The sentences that are neither a hold nor a command.
    rest: list[str] = field(default_factory=list)
    # Whether any sentence was one.
    has_read_some: bool = False
    # The first time that the rest names.
    time: str = ""

    def refused(self) -> "Instructions":
        """As it is when the speaker is no operator."""
        kinds: list[Kind] = ["hold"] * bool(self.prohibitions)
        kinds += [each.verb for each in self.commands]
        kinds += [e.kind for e in self.unfollowed if self.has_read_some and e.kind != "order"]
        unfollowed = [Unfollowed(kind=kind, reason="role") for kind in dict.fromkeys(kinds)]
        unfollowed += [each for each in self.unfollowed if each.kind == "order"]
        return Instructions([], [], unfollowed, self.rest, self.has_read_some)


@dataclass(frozen=True, slots=True)
class _Match:
    kind: str
    sentence: Tagged
    start: int
    end: int

    @property
    def words(self) -> list[Word]:
        return self.sentence.words[self.start : self.end]

    @property
    def before(self) -> list[Word]:
        return self.sentence.words[: self.start]

    @property
    def times(self) -> list[str]:
        """Those of its own clause. In "we deployed today, so leave it alone" it has none."""
        sentence = self.sentence
        last = sentence.find(_QUALIFIERS["new_clause"], self.end) or len(sentence.words)
        own = [each.phrase for each in sentence.times if self.start <= each.at <= last]
        if not own and self.before and self.before[0].tag == "if":
            # "If it alerts tonight, leave it alone."
            return [each.phrase for each in sentence.times if each.at < self.start]
        beside = (0, self.start - 1, last + 1)
        apart = (e for e in sentence.times if e.is_apart)
        return own or [e.phrase for e in apart if e.at in beside or e.at >= len(sentence.words)]


@dataclass(frozen=True, slots=True)
class _Sentence:
    said: str
    whole: Tagged
    # Without what it quotes.
    own: Tagged
    # Whether it may be someone else's, or be taken back. An order or command in it needs a "yes".
    is_in_doubt: bool


def _sentences(text: str, mind: str) -> Iterator[_Sentence]:
    """Each in its context: a quotation, or a line that ends in a colon, governs several."""
    unquoted = _QUOTED.sub(lambda quote: re.sub(r"\w", "0", quote[0]), text)
    read, is_introduced, is_negated = list[_Sentence](), False, False
    for found in islice(_SENTENCE.finditer(text), _MAX_SENTENCES):
        said, own_text = found[0].strip(), unquoted[found.start() : found.end()].strip()
        if is_negated and (_BULLET.match(said) or orders_in(own_text[:_MAX_CHARACTERS], ["it"])):
            said = own_text = f"Don't {_BULLET.sub('', said)}"
        whole = tagged(said[:_MAX_CHARACTERS], mind)
        own = whole if own_text == said else tagged(own_text[:_MAX_CHARACTERS], mind)
        read.append(_Sentence(said, whole, own, is_introduced))
        dangles = own.find(_QUALIFIERS["dangling"]) is not None
        if dangles or own.find(_QUALIFIERS["retraction"]) is not None:
            read = [replace(each, is_in_doubt=True) for each in read]
        if dangles:
            is_introduced, is_negated = True, bool(re.search("(?::|n'?o?t|ever)$", own.text))
        elif said.endswith(":") and own.end_of_match(_QUALIFIERS["to_do"], 0) is None:
            is_introduced, is_negated = True, False
    yield from read


def instructions_in(text: str, mind: str, now: datetime) -> Instructions:
    """`now` is in the mind's time zone."""
    text = re.sub(r"\b([ap])\.m\.", r"\1m", _FENCED.sub("\n", normalize(text)), flags=re.IGNORECASE)
    text = re.sub("(?<=[a-zA-Z])[`\u00b4\u02bc](?=[tT]\\b)", "'", text).strip()
    # A wording that the mind suggested may be pasted with its quotation marks.
    text = text[1:].replace('"', "") if re.fullmatch(r'"[^"]*"\.?', text) else text
    found, possible, earlier = Instructions(), list[Unfollowed](), list[Word]()
    for sentence in _sentences(text, mind):
        said, whole, own = sentence.said, sentence.whole, sentence.own
        order = _BULLET.sub("", said)[:_MAX_CHARACTERS]
        if sentence.is_in_doubt and orders_in(order, ["it"]):
            found.has_read_some = True
            found.unfollowed.append(Unfollowed(kind="order", wording=order.rstrip(".")))
            continue
        if orders_in(order):
            # Out of its quotation, an order would pass for the speaker's own.
            found.rest += [said] * (own.words[:1] == whole.words[:1])
            continue
        is_readable = len(own.words) <= _MAX_WORDS and len(said) <= _MAX_CHARACTERS
        matches = list(_matches(own, after_a_hold=bool(found.prohibitions))) if is_readable else []
        for match in matches:
            found.has_read_some = True
            is_plain = not sentence.is_in_doubt and _is_plain(match, matches, mind)
            _add(found, match, [*earlier, *match.before], now, is_plain=is_plain)
        if not matches:
            found.rest.append(said)
            found.time = found.time or next((each.phrase for each in whole.times), "")
            if own.find(_CUES["negated_command"]) is not None and not _is_question(own, 0):
                found.unfollowed.append(Unfollowed(kind="hold", reason="negated"))
            elif cue := _cue(whole):
                guess = Unfollowed(kind="hold") if cue == "faint" else _guess(whole, earlier)
                (found.unfollowed if cue == "strong" else possible).append(guess)
        else:
            _add_the_rest(found, matches)
        earlier = [*earlier, *own.words][-_MAX_WORDS:]
    found.unfollowed = [*dict.fromkeys(found.unfollowed)]
    found.rest += (each[0] for each in islice(_SENTENCE.finditer(text), _MAX_SENTENCES, None))
    if not (found.prohibitions or found.commands or found.unfollowed):
        possible.sort(key=lambda each: not each.wording)
        found.unfollowed = [each.but(reason="possible") for each in possible[:1]]
    if len(found.prohibitions) > _MAX_HOLDS or len(found.commands) > _MAX_HOLDS:
        return Instructions([], [], [Unfollowed(kind="hold", reason="too_many")], [], True)
    return found


def _add_the_rest(found: Instructions, matches: list[_Match]) -> None:
    """A question in the same sentence is answered. An order there may have a condition."""
    sentence = matches[0].sentence
    later = sentence.words[matches[-1].end + 1 : matches[-1].end + 2]
    before = re.sub(r"\W*(?:\b(?:but|and)\W*)?$", "", sentence.text[: matches[0].words[0].start])
    after = sentence.text[later[0].start :] if later else ""
    if after.endswith("?") and sentence.find(_QUALIFIERS["question_after"], matches[-1].end):
        found.rest.append(after)
        after = ""
    for each in filter(orders_in, (before, re.sub(r"( instead)?\W*$", "", after))):
        found.unfollowed.append(Unfollowed(kind="order", wording=each))


def _is_question(sentence: Tagged, start: int) -> bool:
    """False for "could you leave it alone?", and for "leave it alone, what is wrong with it?"."""
    if "?" not in sentence.text[-3:] or sentence.end_of_match("ASKING", start):
        return False
    later = (_QUALIFIERS["question_tag"], _QUALIFIERS["question_after"])
    return not any(sentence.find(each, start + 1) for each in later)


def _matches(sentence: Tagged, *, after_a_hold: bool) -> Iterator[_Match]:
    done, may_instruct = 0, after_a_hold or sentence.find(_MAY_INSTRUCT) is not None
    for start in sorted(sentence.clauses) if may_instruct else ():
        if start < done or _is_question(sentence, start):
            continue
        possible = (
            _Match(kind, sentence, start, end)
            for kind, patterns in WORDINGS["instructions"].items()
            for pattern in patterns
            if kind != "likewise" or after_a_hold
            if (end := sentence.end_of_match(pattern, start))
        )
        meant = (each for each in possible if _is_meant(each, follows_another=done > 0))
        if match := max(meant, key=lambda each: each.end, default=None):
            done, after_a_hold = match.end, after_a_hold or match.kind in _HOLDS
            yield match


def _is_meant(match: _Match, *, follows_another: bool) -> bool:
    sentence = match.sentence
    if match.kind == "timed_hold" and not match.times:
        return False
    if match.kind not in _HOLDS and not sentence.end_of_match(
        _QUALIFIERS["after_command"], match.end
    ):
        return False
    if follows_another or not any(
        word.tag in (*NAME_TAGS, "W", "it", "they") for word in match.before
    ):
        return True
    # "Workers fetch a job and acknowledge it" and "they hang and never restart" only describe.
    is_joined = match.before[-1].tag in ("and", "but", "then")
    if match.kind in _HOLDS:
        return not is_joined or any(w.tag in (*NAME_TAGS, "it", "them") for w in match.words)
    return match.words[0].tag == "you" or not (is_joined or len(match.words) == 1)


def _is_plain(match: _Match, matches: list[_Match], mind: str) -> bool:
    """Whether a command is surely the speaker's own wish, for now and without a reservation."""
    sentence, at = match.sentence, matches.index(match)
    others = {index for each in matches for index in range(each.start, each.end)}
    before = [w for i, w in enumerate(match.before) if i not in others and w.text != mind]
    while before and before[0].tag in (",", "but"):
        del before[0]
    # In "don't restart it and silence it", the "don't" may cover both.
    may_be_negated = at > 0 and matches[at - 1].kind in _HOLDS and match.before[-1].tag == "and"
    end = matches[at + 1].start - 1 if matches[at + 1 :] else None
    after = Tagged("", sentence.words[match.end : end])
    return (
        Tagged("", before).end_of_match(_QUALIFIERS["before_command"], 0) is not None
        and after.find(_QUALIFIERS["reservation"]) is None
        and sentence.find(_QUALIFIERS["conditional"]) is None
        # A command covers every namespace.
        and not (may_be_negated or any(word.tag == "namespace" for word in match.words))
    )


def _add(
    found: Instructions, match: _Match, earlier: list[Word], now: datetime, *, is_plain: bool
) -> None:
    sentence, phrases = match.sentence, match.times
    ends = [end_of(phrase, now) for phrase in phrases]
    until = max(filter(None, ends)) if ends and all(ends) else None
    if match.kind == "likewise":
        for last in found.prohibitions[-1:]:
            like = last.but(until=until) if phrases else last
            found.prohibitions += (like.but(parameters={"service": e}) for e in _names(match.words))
        return
    if match.kind in _HOLDS:
        _add_holds(found, match, earlier, until, "" if until else " ".join(phrases))
        return
    targets = [target for _, target, _ in _actions(match.words, earlier)]
    tags = {word.tag for word in match.words}
    if match.kind == "lift" and tags & {"all", "every", "holds"} and not tags & {"it", "them", "K"}:
        targets = [each or ANY for each in targets]
    commands = [
        Instruction.model_validate({"verb": match.kind, "target": each, "until": until})
        for each in dict.fromkeys(targets)
    ]
    if match.kind == "lift":
        capabilities = {each.capability for each in match.words if each.capability}
        commands = [e.but(capability=c) for e in commands for c in sorted(capabilities) or [ANY]]
    elif match.kind == "silence" and sentence.find("(N|I) ALERTS? (on|for) THE (N|I)", match.start):
        # "Silence DiskFull on db-1".
        commands = [each.but(alert=targets[0]) for each in commands[1:]] or commands
    first = commands[0]
    if first.verb == "resume":
        found.unfollowed.append(Unfollowed(kind="resume"))
    elif sentence.find(_CUES["negated_command"]) is not None and not is_plain:
        found.unfollowed.append(Unfollowed(kind="hold", reason="negated"))
    elif not is_plain or bool(phrases) != (first.verb == "silence") or (phrases and not until):
        time = phrases[0] if until and first.verb == "silence" else ""
        target = f"{first.alert} on {first.target}" if first.alert else first.target
        # "Lift all holds but one" is not offered as a lift of all.
        wording = wording_of(first.verb, target, time) * (is_plain or first.target != ANY)
        found.unfollowed.append(Unfollowed(kind=first.verb, wording=wording))
    else:
        found.commands += commands


def _add_holds(
    found: Instructions, match: _Match, earlier: list[Word], until: datetime | None, unread: str
) -> None:
    sentence, actions = match.sentence, list(_actions(match.words, earlier))
    has_pronoun = any(word.tag in ("it", "them", "that", "this") for word in match.words)
    if not (has_pronoun or any(target for _, target, _ in actions)):
        meant = _referent(earlier) if any(word.tag == "I" for word in earlier) else ANY
        actions = [(capability, meant, "") for capability, _, _ in actions]
        # "All is well, no restarts" and "No changes today" may only be news.
        is_news = match.before or actions[0][0] == ANY or not match.times
        if match.words[0].tag == "no" and is_news and not _NO_NEWS.search(sentence.text):
            kind = "hold" if actions[0][0] == ANY else "no_restart"
            names = _names(earlier)
            wording = wording_of(kind, names[0] if names else meant, " ".join(match.times))
            found.unfollowed.append(Unfollowed(kind="hold", wording=wording))
            return
    unless_approved = sentence.end_of_match(_QUALIFIERS["unless_approved"], match.end)
    if not unless_approved and sentence.end_of_match(_QUALIFIERS["limit"], match.end):
        limit = sentence.text[sentence.words[match.end].start :].lstrip(", ")
        unread = re.split("[,;]", limit)[0].rstrip(".!")
        # "Today or until it is done" lasts for whichever is longer.
        until = None if unread.startswith(("or ", "and ")) else until
    for_good = bool(re.search(r"\b(?:never|ever)\b", sentence.text)) and not until
    if has_pronoun and match.before and not (until or unread or for_good):
        # "It must stay up tonight, so don't restart it."
        same = (e for e in found.prohibitions[-1:] if e.parameters["service"] == actions[0][1])
        until = next((each.until for each in same), None)
    for capability, target, namespace in actions:
        named = {"service": target} | ({"namespace": namespace} if namespace else {})
        prohibition = Prohibition(
            capability=capability,
            parameters=named,
            for_good=for_good,
            until=until,
            unless_approved=match.kind == "ask_first" or bool(unless_approved),
            unread=unread[:_MAX_LIMIT_LENGTH],
        )
        found.prohibitions += [prohibition] * (prohibition not in found.prohibitions)


def _names(words: Sequence[Word]) -> list[str]:
    """Each run of words is one name, unless all of them can only be names themselves."""
    names = []
    for is_name, group in groupby(words, lambda word: word.tag in NAME_TAGS):
        run = list(group)
        texts = [word.text for word in run]
        names += (texts if all(word.tag == "I" for word in run) else [" ".join(texts)]) * is_name
    return names


def _referent(earlier: Sequence[Word]) -> str:
    """What "it" may be. Volition picks the name that it knows, if there are several words."""
    named = [word for word in earlier if word.tag in NAME_TAGS]
    subjects = [word for word, after in pairwise(earlier) if word in named and after.tag in _VERBS]
    # In "Mira is debugging shop", it is not the subject.
    plain = [word for word in earlier if word.tag not in ("the", "on", "at", "into", "K")]
    objects = [e for last, e in pairwise(plain) if e in named and last.text.startswith(_WORK)]
    likeliest = [word for word in named if word.tag == "I"] or objects or subjects or named
    return " ".join(dict.fromkeys(word.text for word in likeliest[-10:]))


def _actions(words: list[Word], earlier: list[Word]) -> Iterator[tuple[str, str, str]]:
    """Each capability, target and namespace. The target is empty if nothing says what it is."""
    tags = [word.tag for word in words]
    # "Don't restart web or scale api" is two holds.
    for at in range(2, len(words) - 2):
        is_joint = tags[at] in ("or", "nor") and tags[at + 1] == "V"
        if is_joint and _names(words[:at]) and _names(words[at:]):
            yield from _actions(words[:at], earlier)
            yield from _actions(words[at:], earlier)
            return
    namespace = ""
    if "namespace" in tags:
        at = tags.index("namespace")
        at += 1 if tags[at - 1] == "in" else -1
        namespace, words = words[at].text, words[:at] + words[at + 1 :]
    capabilities = [*dict.fromkeys(word.capability for word in words if word.capability)]
    everything = {"anything", "everything", "nothing"} & {*tags} or (
        "K" in tags and {"any", "all"} & {*tags}
    )
    is_vague = {"it", "them", "that", "this", "K", "hands"} & {*tags}
    targets = _names(words) or [ANY if everything else _referent(earlier) if is_vague else ""]
    for capability in [ANY] if ANY in capabilities or not capabilities else capabilities:
        yield from ((capability, target, namespace) for target in targets)


def _cue(sentence: Tagged) -> Literal["strong", "weak", "faint"] | None:
    """How much a sentence that is no instruction is like a prohibition."""
    starts = sorted(sentence.clauses)
    if sentence.find(_MAY_INSTRUCT) is None:
        return None
    if sentence.end_of_match("(do not|never) V", 0):
        return "strong"
    if sentence.end_of_match(_CUES["question"], 0) or all(
        _is_question(sentence, e) for e in starts
    ):
        return None
    opening = (at for at in starts if sentence.end_of_match(_CUES["strong"], at))
    if any(not sentence.end_of_match(_CUES["harmless"], at) for at in opening):
        return "strong"
    if sentence.find(_CUES["strong_anywhere"]) is not None:
        return "strong"
    if sentence.find(_CUES["harmless"]) is not None and sentence.find("would") is None:
        return None
    if orders_in(sentence.text.rpartition(",")[2]):
        # "No worries, restart it."
        return None
    acts = any(word.capability for word in sentence.words)
    is_against = acts and sentence.find(_CUES["against"]) is not None
    if is_against or sentence.find(_CUES["weak"]) is not None:
        return "weak"
    # It speaks of a restart to come, and no rule can tell whether for or against.
    restarts = any(word.capability == "service.restart" for word in sentence.words)
    return "faint" if restarts and not _PAST.search(sentence.text) else None


def _guess(sentence: Tagged, earlier: list[Word]) -> Unfollowed:
    """With a wording that works for its target, if that is plain to see."""
    words = sentence.words
    certain = [word.text for word in (*earlier, *words) if word.tag == "I"][-1:]
    names = {*_names(words)}
    after_verb = sentence.find("(V|VING) N (?!N)")
    sole = names.pop() if len(names) == 1 and any(word.capability for word in words) else ""
    target = certain[0] if certain else sole if after_verb is None else words[after_verb + 1].text
    restarts = {word.capability for word in words} - {""} == {"service.restart"}
    times = " ".join(each.phrase for each in sentence.times[:1])
    wording = wording_of("no_restart" if restarts else "hold", target, times) if target else ""
    return Unfollowed(kind="hold", wording=wording)

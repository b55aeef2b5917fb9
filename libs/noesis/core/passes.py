"""One pass: parsing its state tag, updating the self-model, and deciding on another."""

import json
import re
from dataclasses import dataclass, replace

from noesis.core import attention
from noesis.core.self_model import STABLE, SelfModel

UNSTATED_CONFIDENCE = 0.5
# What a tag says comes back in later prompts, so it is bounded.
MAX_LINE_CHARS = 400

_OPENING = "<noesis_state>"
_NAMES = ("confidence", "insight", "intent_shift", "prism_signal")
_TAG = re.compile(
    r"<noesis_state>(?P<body>.*?)(?:(?P<closing></noesis_state>)|(?=<noesis_state>)|\Z)",
    re.DOTALL | re.IGNORECASE,
)
_LINE = re.compile(rf"^[ \t*>-]*({'|'.join(_NAMES)})\**[ \t]*:(.*)", re.MULTILINE | re.IGNORECASE)
_NUMBER = re.compile(
    r"(?P<number>-?\d*[.,]?\d+(?:e-?\d+)?) ?"
    r"(?:(?P<percent>%|per ?cent)|(?:/|out of|of) ?(?P<scale>[1-9]\d*))?",
    re.IGNORECASE,
)
_CUT_MARKER = re.compile(r"</?[a-z_]*\Z")
_NO_SHIFT = re.compile(r"(stable|none|n/a|unchanged|no change|no shift)( ?[.,;:(].*| [-\u2014].*)?")


@dataclass(frozen=True)
class Pass:
    """One response of the model: its text, and the values in its state tag."""

    output: str
    confidence: float = UNSTATED_CONFIDENCE
    insight: str = ""
    intent_shift: str = STABLE
    prism_signal: str = ""


def parse_pass(response_text: str, task: str = "") -> Pass:
    """The model's last tag counts. One quoted from `task` does not, and stays in the output."""
    # A lone surrogate kept in the self-model would make every later request unsendable.
    response_text = response_text.encode(errors="replace").decode()
    tags = _own_tags(response_text, task)
    output = without_state(response_text, task).strip()
    if not tags:
        return Pass(output)
    stated = _lines(tags[-1])
    lens = stated.get("prism_signal", "")[:1].upper()
    return Pass(
        output=output,
        confidence=_confidence(stated.get("confidence", "")),
        insight=stated.get("insight", ""),
        intent_shift=_shift(stated.get("intent_shift", "")),
        prism_signal=lens if lens in "PRISM" else "",
    )


def parse_structured(response_text: str) -> Pass | None:
    """Reads an answer that is one JSON object. The output is the object without the state."""
    # With no schema enforced, a model often puts a code fence or a remark around the object.
    start, end = response_text.find("{"), response_text.rfind("}") + 1
    try:
        found = json.loads(response_text[start:end])
    except (ValueError, RecursionError):
        return None
    around = (response_text[:start] + response_text[end:]).replace("`", "").strip()
    if around not in ("", "json") and ("confidence" not in found or _OPENING in around):
        return None
    confidence, insight = found.pop("confidence", ""), found.pop("insight", None) or ""
    output, insight = (
        each.encode(errors="replace").decode()
        for each in (json.dumps(found, ensure_ascii=False), " ".join(str(insight).split()))
    )
    return Pass(output, _confidence(str(confidence)), insight[:MAX_LINE_CHARS])


def without_state(text: str, task: str = "") -> str:
    """The text without the model's own tags. Other spacing is kept."""
    kept, position = [], 0
    for tag in _own_tags(text, task):
        start, end = _span_with_fence(text, tag)
        kept.append(text[position:start])
        position = end
    return "".join([*kept, _without_cut_opening(text[position:])])


def _without_cut_opening(text: str) -> str:
    cut = _CUT_MARKER.search(text)
    is_opening = cut and cut[0].startswith("<noe") and _OPENING.startswith(cut[0])
    return text[: cut.start()] if cut and is_opening else text


def integrated(
    self_model: SelfModel, a_pass: Pass, *, depth: int = 0, salt: int = attention.SALT
) -> SelfModel:
    said = f"{a_pass.insight} {a_pass.output}"
    after = replace(
        self_model,
        attention_vector=attention.moved(self_model.attention_vector, said, salt),
        session_wisdom=list(self_model.session_wisdom),
        metacognitive_depth=depth,
    )
    after.record_turn(
        self_model.turns + 1,
        a_pass.confidence,
        a_pass.insight,
        a_pass.intent_shift,
        a_pass.prism_signal,
        a_pass.output,
    )
    return after


def goes_again(a_pass: Pass, depth: int, threshold: float, max_depth: int) -> bool:
    return a_pass.confidence < threshold and depth < max_depth


def _own_tags(text: str, task: str) -> list[re.Match[str]]:
    # A model that quotes marked data may well undo its escaping.
    task = task.replace("&lt;", "<")
    given = [_lines(tag) for tag in _TAG.finditer(task)]
    normalised = _normalised(task)

    def is_own(tag: re.Match[str]) -> bool:
        if not (tag["closing"] or _was_cut_off(tag)):
            return False
        if lines := _lines(tag):
            return lines not in given and _normalised(tag[0]) not in normalised
        return not tag["closing"] or _normalised(tag[0]) not in normalised

    return [tag for tag in _TAG.finditer(text) if is_own(tag)]


def _was_cut_off(tag: re.Match[str]) -> bool:
    """Whether an unclosed tag begins with one of its fields. Prose that mentions it does not."""
    begun, colon, _ = tag["body"].casefold().partition(":")
    begun = begun.strip(" \t\r\n*-")
    return begun in _NAMES if colon else any(name.startswith(begun) for name in _NAMES)


def _lines(tag: re.Match[str]) -> dict[str, str]:
    body = tag["body"] if tag["closing"] else _CUT_MARKER.sub("", tag["body"])
    stated: dict[str, str] = {}
    for line in _LINE.finditer(body):
        name, value = line[1].casefold(), line[2].strip(" \t\r*\"'`[]")[:MAX_LINE_CHARS]
        may_be_cut = not tag["closing"] and line.end() == len(tag["body"])
        # A truncated "0." is not a confidence of zero, nor is "sta" a new intent.
        if may_be_cut and (name == "intent_shift" or value in ("", "0", "0.")):
            continue
        stated.setdefault(name, value)
    return stated


def _span_with_fence(text: str, tag: re.Match[str]) -> tuple[int, int]:
    """The tag's span, with its code fence if that holds nothing else."""
    before, _, fence = text[: tag.start()].rstrip().rpartition("\n")
    opens = re.fullmatch(r"```\w*", fence) and before.count("```") % 2 == 0
    closes = re.compile(r"\s*(```|\Z)").match(text, tag.end())
    return (len(before), closes.end()) if opens and closes else tag.span()


def _confidence(stated: str) -> float:
    found = _NUMBER.match(stated.lstrip("~ "))
    if not found:
        return UNSTATED_CONFIDENCE
    number = float(found["number"].replace(",", "."))
    # A bare 30 can only be a percentage. A bare 3 may be out of 5, 10 or 100.
    share = number / float(found["scale"] or (100 if found["percent"] or number > 10 else 1))
    return max(0.0, share) if share <= 1 else UNSTATED_CONFIDENCE


def _shift(stated: str) -> str:
    return STABLE if not stated or _NO_SHIFT.fullmatch(stated.casefold()) else stated


def _normalised(text: str) -> str:
    return "".join(text.casefold().split())

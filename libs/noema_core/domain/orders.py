"""Reads an order, such as "restart atlas-worker", as a capability and its parameters.

Only plain orders are read. Text with a negation, a condition or a time is not an order, since
acting on half of it is worse than not acting.
"""

import re
from collections.abc import Sequence
from functools import cache

import orjson

from noema_core.base.sealing import SealedJson
from noema_core.base.values import Json, Value

_MAX_NAMES = 10
_COURTESY = (
    r"(?:(?:please|pls|kindly|now|just|ok|okay|so|then|go ahead and|let'?s"
    r"|(?:can|could|would|will) you|i (?:need|want|would like) you to|i'd like you to),? )*"
)
_TRAILING_COURTESY = (
    r"(?:,? (?:please|pls|now|right now|right away|immediately|asap|again|for me|thanks))*"
)
_NAME = r"(?:the )?(?:service )?[`'\"]?[a-z0-9][\w.@-]*[`'\"]?(?: service)?"
_NAMES = rf"(?P<services>{_NAME}(?:(?:,| and|, and) {_NAME}){{0,{_MAX_NAMES - 1}}})"
_SHOW = r"(?:check|show(?: me)?|get|read|fetch|query|pull|look at)(?: the)?"
_WHERE = r"(?: in namespace (?P<namespace>[\w-]+))?"
_WORD = r"[a-z0-9](?:[\w.-]*\w)?"
_POD = rf"(?:the )?(?:pod )?`?(?P<pod>{_WORD})`?"
_NODE = rf"(?:the )?(?:node )?`?(?P<node>{_WORD})`?"
_COUNT = "[0-9]{1,6}"
_REPLICAS = "(?: (?:replicas?|pods?|instances?))?"
_SCALE = rf"scale (?:(?P<way>up|down) )?{_NAMES}(?: (?P<later_way>up|down))?"
_BACK_TO = (
    rf"(?: to (?:revision (?P<revision>{_COUNT})|the previous (?:version|revision|release)"
    r"|(?:version )?(?P<to_version>v?[0-9](?:[\w.+-]*\w)?)))?"
)
_FORMS = [
    ("service.restart", rf"(?:restart|bounce|reboot) {_NAMES}{_WHERE}"),
    ("service.rollback", rf"(?:roll ?back|revert) {_NAMES}{_WHERE}{_BACK_TO}"),
    ("service.rollback", rf"roll {_NAMES} back{_WHERE}{_BACK_TO}"),
    ("service.scale", rf"{_SCALE} to (?P<replicas>{_COUNT}){_REPLICAS}{_WHERE}"),
    (
        "service.scale",
        rf"{_SCALE} by (?P<by>{_COUNT}){_REPLICAS},? (?:to at most|up to|to a maximum of) "
        rf"(?P<max_replicas>{_COUNT}){_REPLICAS}{_WHERE}",
    ),
    ("pod.evict", rf"evict {_POD}{_WHERE}"),
    ("node.cordon", rf"cordon(?: off)? {_NODE}"),
    ("node.uncordon", rf"uncordon {_NODE}"),
    ("pod.status", rf"{_SHOW}(?: (?:status|health) (?:of|for)(?: the)?)? (?=pod ){_POD}{_WHERE}"),
    ("node.status", rf"{_SHOW}(?: (?:status|health) (?:of|for)(?: the)?)? (?=node ){_NODE}"),
    ("logs.patterns", rf"{_SHOW} log patterns (?:of|for|from) {_NAMES}{_WHERE}"),
    ("metrics.range", rf"{_SHOW} metrics (?:of|for|from) {_NAMES}{_WHERE}"),
    ("kubernetes.inspect", rf"inspect (?P<kind>pod|node) {_NAMES}{_WHERE}"),
    ("kubernetes.inspect", rf"inspect {_NAMES}{_WHERE}"),
    ("logs.query", rf"{_SHOW} logs (?:of|for|from) {_NAMES}{_WHERE}"),
    ("logs.query", rf"{_SHOW} {_NAMES}(?:'s)? logs"),
    ("metrics.range", rf"{_SHOW} {_NAMES}(?:'s)? metrics"),
    ("host.disk.usage", rf"{_SHOW} disk(?: usage| space)?"),
    ("host.memory.status", rf"{_SHOW} memory(?: usage| status)?"),
    ("service.status", rf"{_SHOW} (?:status|health) (?:of|for) {_NAMES}{_WHERE}"),
    ("service.status", rf"{_SHOW} {_NAMES}(?:'s)? (?:status|health)"),
    ("service.status", rf"check(?: on)? {_NAMES}"),
    ("http.fetch", r"(?:fetch|get|download|open|read) <?(?P<url>https?://[^\s>]+)>?"),
    ("http.post", r"post `?(?P<json>\{.*\})`? to <?(?P<url>https?://[^\s>]*[^\s>.!?])>?"),
    ("metrics.query", r"(?:query|check)(?: the)? metrics? `(?P<query>[^`]+)`"),
    ("notify.send", r"(?:notify|tell) (?:the )?(?:operators|team|on-call)(?: that|:) (?P<text>.+)"),
    ("delete_database", r"(?:delete|drop) (?:the )?(?:\S+ )?database(?: \S+)?"),
    ("sudo_shell", r"(?:run )?sudo .+"),
]
_COUNTS = ("replicas", "by", "max_replicas", "revision")
_FILLERS = re.compile("the|service|and|please|pls|now|immediately|asap|again|thanks", re.IGNORECASE)
# These can stand in a name's place, and make the order too broad or not meant for now.
_VAGUE = re.compile(
    "everything|all|anything|nothing|none|them|later|tomorrow|tonight|maybe"
    "|done|completed?|finished|lifted|removed|successful",
    re.IGNORECASE,
)
_PRONOUNS = {"it", "that", "this"}


class Order(Value):
    """A capability that a message asks for, with its parameters."""

    capability: str
    parameters: SealedJson


@cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    return [
        (capability, re.compile(f"{_COURTESY}{form}{_TRAILING_COURTESY}[.!?]*", re.IGNORECASE))
        for capability, form in _FORMS
    ]


def orders_in(words: str, named: Sequence[str] = ()) -> list[Order]:
    """`named` are the names in the surrounding text. If there is only one, "it" refers to it."""
    text = " ".join(words.replace("\u2019", "'").split())
    # The order becomes a runbook step, where `${` would be expanded as a placeholder.
    for capability, pattern in () if "${" in text + "".join(named) else _patterns():
        if found := pattern.fullmatch(text):
            given = _parameters({name: said for name, said in found.groupdict().items() if said})
            if given is None:
                return []
            if "services" not in given:
                return [Order(capability=capability, parameters=given)]
            services = _services(given.pop("services"), named)
            return [
                Order(capability=capability, parameters=given | {"service": s}) for s in services
            ]
    return []


def _parameters(said: dict[str, str]) -> Json | None:
    """None if the words do not give what they seem to."""
    way = said.pop("way", "") + said.pop("later_way", "")
    given: Json = {name: int(each) if name in _COUNTS else each for name, each in said.items()}
    if "by" in given and way.lower() == "down":
        given["by"] *= -1
    if "replicas" in given:
        given["max_replicas"] = given["replicas"]
    if "json" in given:
        try:
            given["json"] = orjson.loads(given["json"])
        except orjson.JSONDecodeError:
            return None
    one = said.get("pod") or said.get("node") or ""
    is_vague = _VAGUE.fullmatch(one) or one.lower() in (*_PRONOUNS, "pod", "node")
    return None if is_vague or "${" in str(given) else given


def _services(listed: str, named: Sequence[str]) -> list[str]:
    words = [word.strip(",`'\"").rstrip(".") for word in listed.split()]
    names = [word for word in words if not _FILLERS.fullmatch(word)]
    if any(map(_VAGUE.fullmatch, names)):
        return []
    if len(named) != 1 and any(name.lower() in _PRONOUNS for name in names):
        return []
    return list(dict.fromkeys(named[0] if name.lower() in _PRONOUNS else name for name in names))

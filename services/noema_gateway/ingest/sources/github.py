"""GitHub's webhooks.

Anyone may write a title, a body or a fork's workflow, so those stay out of the text and facts.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qs

from noema_core.base.english import counted, with_article
from noema_core.base.errors import Refusal
from noema_core.base.masking.structures import masked_json
from noema_core.base.values import Json, dig
from noema_core.events.perception import Fact, Happening
from noema_gateway.ingest.bodies import parse_json
from noema_gateway.ingest.formats.events import ExternalEvent, describes_change
from noema_gateway.ingest.formats.fields import objects, one_line, operational_name, parse_time
from noema_gateway.ingest.source import WebhookRequest, WebhookSource

_FINAL_DEPLOYMENT_STATES = ("success", "failure", "error")
# The other conclusions, such as `skipped`, do not say whether the workflow passes.
_WORKFLOW_RESULTS = ("success", "failure", "timed_out", "startup_failure")


@dataclass(frozen=True)
class _Payload:
    event: str
    body: Json
    repository: str
    action: str
    sender: str

    def get(self, *path: str) -> str:
        return one_line(
            masked_json(dig(self.body, *path)), 500 if path[-1].endswith("url") else 200
        )

    def is_default(self, branch: str) -> bool:
        return bool(branch) and branch == self.get("repository", "default_branch")


@dataclass(frozen=True)
class _Summary:
    text: str
    data: dict[str, str] = field(default_factory=dict)
    time: Any = None
    notable: bool = False
    # The predicate and value of a state that the repository is now in.
    state: tuple[str, str] | None = None


def _push(sent: _Payload) -> _Summary:
    ref, commits = sent.get("ref"), len(objects(sent.body.get("commits")))
    name = ref.removeprefix("refs/heads/").replace("refs/tags/", "the tag ") or "a branch"
    did = f"pushed {counted(commits, 'commit')} to" if commits else "pushed"
    if sent.body.get("deleted") is True:
        did = "deleted"
    return _Summary(
        f"{sent.sender} {did} {name} of {sent.repository}.",
        {
            "ref": ref,
            "sha": sent.get("after"),
            "before": sent.get("before"),
            "message": sent.get("head_commit", "message"),
        },
        dig(sent.body, "repository", "pushed_at"),
        notable=sent.is_default(name),
    )


def _deployed(sent: _Payload) -> tuple[str, dict[str, str]]:
    data = {name: sent.get("deployment", name) for name in ("ref", "sha", "environment")}
    data["environment"] = sent.get("deployment_status", "environment") or data["environment"]
    # In a repository of several services, the deployment's own payload may say which.
    data["service"] = operational_name(sent.get("deployment", "payload", "service"))
    at_ref = f" at {data['ref']}" if data["ref"] else ""
    to_place = f" to {data['environment']}" if data["environment"] else ""
    # A status is sent by the system that deploys, and not by who asked for it.
    data["author"] = sent.get("deployment", "creator", "login")
    return f"deployment of {data['service'] or sent.repository}{at_ref}{to_place}", data


def _deployment(sent: _Payload) -> _Summary:
    what, data = _deployed(sent)
    time = dig(sent.body, "deployment", "created_at")
    return _Summary(f"{sent.sender} started {with_article(what)}.", data, time, notable=True)


def _deployment_status(sent: _Payload) -> _Summary:
    what, data = _deployed(sent)
    state = operational_name(sent.get("deployment_status", "state"))
    # `inactive` refers to an older deployment that a newer one has replaced.
    current = data["environment"] and state not in ("", "inactive")
    return _Summary(
        f"The {what} has the status {state or 'unknown'}.",
        {**data, "state": state, "url": sent.get("deployment_status", "target_url")},
        dig(sent.body, "deployment_status", "created_at"),
        notable=state in _FINAL_DEPLOYMENT_STATES,
        state=(f"deployment:{data['environment']}", state) if current else None,
    )


def _workflow_run(sent: _Payload) -> _Summary:
    def run(*path: str) -> str:
        return sent.get("workflow_run", *path)

    name, branch = sent.get("workflow", "name") or run("name"), run("head_branch")
    conclusion = operational_name(run("conclusion"))
    status = conclusion or operational_name(run("status")) or "unknown"
    own = run("head_repository", "id") == sent.get("repository", "id")
    which = f"The workflow {name}" if own and name else "A workflow"
    where = (f" on {branch}" if branch else "") if own else " for a fork"
    ended = own and bool(name) and conclusion in _WORKFLOW_RESULTS
    return _Summary(
        f"{which} of {sent.repository}{where} has the status {status}.",
        {"workflow": name, "branch": branch, "sha": run("head_sha"), "url": run("html_url")},
        dig(sent.body, "workflow_run", "updated_at"),
        notable=ended and describes_change(name),
        state=(f"workflow:{name}", conclusion) if ended and sent.is_default(branch) else None,
    )


def _release(sent: _Payload) -> _Summary:
    tag = sent.get("release", "tag_name")
    # One release also arrives as `created` and `released`.
    published = sent.action == "published"
    return _Summary(
        f"The release {tag} of {sent.repository} was {sent.action or 'changed'} by {sent.sender}.",
        {"tag": tag, "title": sent.get("release", "name"), "url": sent.get("release", "html_url")},
        dig(sent.body, "release", "published_at") if published else None,
        notable=published,
    )


def _issue_or_pr(sent: _Payload, key: str, action: str, *, notable: bool = False) -> _Summary:
    number = operational_name(sent.get(key, "number"))
    what = f"{key.replace('_', ' ').capitalize()} #{number} of {sent.repository}"
    done = "updated" if action in ("", "synchronize") else action.replace("_", " ")
    verb = f"was {done}" if done.endswith("ed") and " " not in done else f"changed ({done})"
    return _Summary(
        f"{what} {verb} by {sent.sender}.",
        {"number": number, "title": sent.get(key, "title"), "url": sent.get(key, "html_url")},
        dig(sent.body, key, "updated_at"),
        notable=notable,
    )


def _pull_request(sent: _Payload) -> _Summary:
    merged = sent.action == "closed" and dig(sent.body, "pull_request", "merged") is True
    notable = merged and sent.is_default(sent.get("pull_request", "base", "ref"))
    return _issue_or_pr(sent, "pull_request", "merged" if merged else sent.action, notable=notable)


def _other(sent: _Payload) -> _Summary:
    what = f"{sent.event} {sent.action}".strip().replace("_", " ")
    return _Summary(f"GitHub reported {what} in {sent.repository}, by {sent.sender}.")


_READERS: dict[str, Callable[[_Payload], _Summary]] = {
    "ping": lambda sent: _Summary(f"GitHub's webhook for {sent.repository} is connected."),
    "push": _push,
    "deployment": _deployment,
    "deployment_status": _deployment_status,
    "workflow_run": _workflow_run,
    "release": _release,
    "pull_request": _pull_request,
    "issues": lambda sent: _issue_or_pr(sent, "issue", sent.action),
}


def read(request: WebhookRequest) -> list[ExternalEvent]:
    event = operational_name(request.headers.get("x-github-event"))
    if not event:
        raise Refusal(422, "the header X-GitHub-Event must name the event, such as push")
    payload = parse_json(_json_of(request.body), lenient=True)
    if not isinstance(payload, dict):
        raise Refusal(422, "a GitHub event is a JSON object")
    names = (dig(payload, "repository", "name"), dig(payload, "organization", "login"), "github")
    sent = _Payload(
        event,
        payload,
        repository=next(filter(None, map(operational_name, names))),
        action=operational_name(payload.get("action")),
        sender=one_line(dig(payload, "sender", "login")) or "someone",
    )
    summary = _READERS.get(event, _other)(sent)
    data = {"repository": sent.get("repository", "full_name"), "action": sent.action}
    data |= summary.data
    if summary.notable:
        data["author"] = data.get("author") or sent.get("sender", "login")
    happening = Happening(
        type=f"github.{event}",
        subject=data.get("service") or sent.repository,
        data={name: text for name, text in data.items() if text},
        notable=summary.notable,
    )
    fact = None
    if summary.state:
        predicate, value = summary.state
        fact = Fact(subject=sent.repository, predicate=predicate, value=value, scope="transient")
    id = request.headers.get("x-github-delivery")
    # Not an `IncomingEvent`, whose text would quote all of its data. `_Payload.get` masks.
    return [
        ExternalEvent(summary.text, happening, parse_time(summary.time), fact, (id,) if id else ())
    ]


def _json_of(body: bytes) -> bytes:
    """A hook is form-encoded unless its owner chose JSON."""
    if not body.startswith(b"payload="):
        return body
    # Latin-1 gives each byte back as it was, for the JSON parser to decode.
    form = parse_qs(body.decode("latin-1"), keep_blank_values=True, encoding="latin-1")
    return form["payload"][0].encode("latin-1")


SOURCE = WebhookSource(
    name="github",
    read=read,
    description="A signature in `X-Hub-Signature-256` can stand in for the token.",
    media_types=("application/json", "application/x-www-form-urlencoded"),
    signature="github",
)

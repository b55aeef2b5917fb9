"""Compares a workload's revisions. Only images and names are told, and never a value."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import pairwise

from noema_core.base.values import Json
from noema_core.domain.diagnosis import SubjectChange

_REVISION = "deployment.kubernetes.io/revision"
RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
_MAX_WHAT = 300
_CONTAINERS = ("containers", "initContainers")


def owners_of(item: Json) -> dict[str, Json]:
    """Its owner references, by uid."""
    return {each["uid"]: each for each in item["metadata"].get("ownerReferences", ())}


def number_of(revision: Json) -> int:
    annotations = revision["metadata"].get("annotations", {})
    return int(revision.get("revision") or annotations.get(_REVISION, 0))


def template_of(revision: Json) -> Json:
    template: Json = revision.get("data", revision)["spec"]["template"]
    return template


def _containers(template: Json) -> dict[str, Json]:
    return {each["name"]: each for kind in _CONTAINERS for each in template["spec"].get(kind, ())}


def changed_images(before: Json, after: Json) -> list[tuple[str, str]]:
    old, new = _containers(before), _containers(after)
    pairs = ((old[name]["image"], each["image"]) for name, each in new.items() if name in old)
    return [pair for pair in pairs if pair[0] != pair[1]]


def versions(one: Json, other: Json) -> tuple[str, str]:
    """The tags of the first image whose tag differs, or else the revisions' numbers."""
    for image, other_image in changed_images(template_of(one), template_of(other)):
        if _tag(image) != _tag(other_image):
            return _tag(image), _tag(other_image)
    return f"revision {number_of(one)}", f"revision {number_of(other)}"


def _tag(image: str) -> str:
    name, _, digest = image.rpartition("/")[2].partition("@")
    return name.partition(":")[2] or digest[:19] or name


def _changed_keys(before: Json, after: Json) -> list[str]:
    return sorted(key for key in {*before, *after} if before.get(key) != after.get(key))


def differences(before: Json, after: Json) -> Iterator[str]:
    old, new = _containers(before), _containers(after)
    for name in _changed_keys(old, new):
        if name not in old or name not in new:
            yield f"{'a new' if name in new else 'no more'} container {name}"
            continue
        for key in _changed_keys(old[name], new[name]):
            if key == "env":
                variables = ({v["name"]: v for v in each[name].get(key, ())} for each in (old, new))
                names = ", ".join(_changed_keys(*variables)) or "its order"
                yield f"the environment of {name} ({names})"
            else:
                yield f"the {key} of {name}"
    others = _changed_keys(before["spec"], after["spec"])
    yield from (f"the pods' {key}" for key in others if key not in _CONTAINERS)
    labels = (each.get("metadata", {}).get("labels", {}) for each in (before, after))
    yield from (f"the label {key}" for key in _changed_keys(*labels) if key != "pod-template-hash")
    # Charts put a checksum of the configuration here.
    annotations = (each.get("metadata", {}).get("annotations", {}) for each in (before, after))
    yield from (
        f"the annotation {key}" for key in _changed_keys(*annotations) if key != RESTARTED_AT
    )


def last_rollout(name: str, history: Sequence[Json], pods: Sequence[Json]) -> SubjectChange | None:
    """What the workload's last rollout changed. A mere restart is passed over."""
    for new, old in pairwise(history):
        after, before = template_of(new), template_of(old)
        if changed := list(differences(before, after)):
            version, previous = versions(new, old)
            return SubjectChange(
                subject=name,
                at=_began(new, pods),
                what=f"rollout of {', '.join(changed)}"[:_MAX_WHAT],
                version=version,
                previous_version=previous,
            )
    return None


def _began(revision: Json, pods: Sequence[Json]) -> datetime:
    """A rollback takes up an old revision, whose pods are then far younger than it is."""
    metadata = revision["metadata"]
    times = [metadata["creationTimestamp"]]
    if f"{_REVISION}-history" in metadata.get("annotations", {}):
        owned = (pod["metadata"] for pod in pods if metadata["uid"] in owners_of(pod))
        times = [each["creationTimestamp"] for each in owned] or times
    return datetime.fromisoformat(min(times))

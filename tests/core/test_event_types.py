"""What holds for every type of event. A new one is covered as soon as it is registered."""

from datetime import datetime, timedelta
from random import Random
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import orjson
import pytest
from jsonschema import Draft202012Validator
from pydantic import AwareDatetime, BaseModel

from noema_core.base.names import SERVICES
from noema_core.base.sealing import Sealed, omit_sealed, take_sealed
from noema_core.domain.definition.commitments import Commitment, RunbookStep
from noema_core.domain.definition.scoring import Formula, ReliabilityTerms
from noema_core.events.envelope import EVENT_TYPES, Command, Event, event_from_json
from noema_core.log.codec import Codec
from noema_core.log.commit import Message
from noema_core.log.vault import Vault
from noema_core.sandbox.adapters import MemoryKeyBlocks
from noema_core.sandbox.virtual_time import START
from noema_snapshot.feed import cloud_event
from tools.contracts.messages import events_schema

SECRET = "marmalade"
PLAIN = {
    bool: True,
    int: 1,
    float: 0.5,
    datetime: START,
    AwareDatetime: START,
    timedelta: timedelta(minutes=2),
}
# Fields that take only text of a certain form.
PARTICULAR = {"hours": "09-17", "timezone": "UTC", "final": False, "cron": None, "max_tokens": 64}
# And those that take only a small number.
PARTICULAR |= {"hypothesis": 0.1, "dream": 0.1, "low": 0.1}
PARTICULAR |= {"like_episodes": 2}
# Models whose fields exclude each other: the sets of those that can go together.
TOGETHER = {
    RunbookStep: [
        {"capability", "parameters", "precondition", "expect", "verify"},
        {"monitor", "when", "on_failure"},
        {"request_capability"},
    ],
    Commitment: [{"name", "polarity", "match", "beneficiary", "subject", "expires_at"}],
    Formula: [{"further_primary", "least_diversity", "gain", "contested_share"}],
    ReliabilityTerms: [{"fewest_outcomes", "highest"}],
}


def example(kind, variant, secret=SECRET, text="plain"):
    """A value of the type with `secret` in every sealed place.

    `variant` is the random source that picks among the choices of each union.
    """
    origin, arguments = get_origin(kind), get_args(kind)

    def inner(kind, sealed=False):
        return example(kind, variant, secret, secret if sealed else text)

    if origin is Annotated:
        return inner(arguments[0], Sealed in arguments)
    if origin is Literal:
        return variant.choice(arguments)
    if origin in (Union, UnionType):
        return inner(variant.choice(arguments))
    if origin in (tuple, list):
        return [inner(each) for each in arguments if each is not ...]
    if origin is dict:
        return {inner(arguments[0]): inner(arguments[1])}
    if kind in (str, Any):
        return f"{text}-{variant.randrange(10**6)}"
    if kind not in PLAIN and issubclass(kind, BaseModel):
        fields = kind.model_fields.items()
        if kind is RunbookStep:
            # It holds steps of its own kind, and `text` says whether this is one of them.
            fields = [each for each in fields if each[0] != "on_failure" or text != secret]
        values = {name: inner(each.annotation, Sealed in each.metadata) for name, each in fields}
        if kind in TOGETHER:
            values = {
                name: values[name] for name in variant.choice(TOGETHER[kind]) if name in values
            }
        if kind is RunbookStep and not any(
            map(values.get, ("capability", "monitor", "request_capability"))
        ):
            values = {"summarise": True}
        return kind(**{name: PARTICULAR.get(name, value) for name, value in values.items()})
    return None if kind is NoneType else PLAIN[kind]


def examples(model, secret=SECRET):
    return [example(model, Random(seed), secret) for seed in range(32)]


@pytest.fixture(params=EVENT_TYPES)
def model(request):
    return EVENT_TYPES[request.param]


def test_a_summary_does_not_depend_on_sealed_text(model):
    for one, other in zip(examples(model), examples(model, "quince"), strict=True):
        assert one.summary() == other.summary()


async def test_sealed_text_is_absent_from_the_log_and_comes_back_whole(model):
    codec, writer = Codec(Vault(MemoryKeyBlocks())), model.writers[0]
    payloads = examples(model)
    events = [Event("id", "atlas", writer, 0, START, payload, "id") for payload in payloads]

    data = await codec.encode(events, 0, START)
    commit = await codec.decode(Message(1, "", "attempt", data), "atlas", writer)

    assert SECRET.encode() not in data
    assert [event.payload for event in commit.events] == payloads


def test_an_event_can_still_be_read_once_it_is_redacted(model):
    for payload in examples(model):
        redacted = payload.model_dump(mode="json")
        take_sealed(model, redacted)
        assert model.model_validate(redacted).summary() == payload.summary()


def test_sealed_fields_can_be_left_out(model):
    for payload in examples(model):
        shown = payload.model_dump(mode="json")
        omit_sealed(model, shown)
        assert SECRET not in str(shown)


@pytest.fixture(scope="module")
def published_schema():
    return Draft202012Validator(events_schema())


def test_the_feed_shows_an_event_as_its_schema_says(model, published_schema):
    for number, payload in enumerate(examples(model)[:4]):
        event = Event("id", "atlas", model.writers[0], 1000, START, payload, "id")
        sent = orjson.dumps(cloud_event(event, with_sealed=number == 0))
        published_schema.validate(orjson.loads(sent)["data"])


def test_an_event_survives_being_stored_in_a_record(model):
    for payload in examples(model):
        event = Event("id", "atlas", model.writers[0], 1000, START, payload, "id")
        assert event_from_json(orjson.loads(orjson.dumps(event.as_json()))) == event


def test_an_event_names_its_writers_and_its_record(model):
    assert model.category
    assert set(model.writers) <= set(SERVICES)
    assert model.record_field in (None, *model.model_fields)
    assert not issubclass(model, Command) or model.owner in SERVICES


def test_a_subclass_cannot_take_its_parents_name():
    with pytest.raises(TypeError, match="Child needs a name of its own"):
        type("Child", (EVENT_TYPES["mind_paused"],), {})


def test_two_events_cannot_share_a_name():
    with pytest.raises(TypeError, match="two event types are named mind_paused"):
        type("Child", (EVENT_TYPES["mind_resumed"],), {}, event="mind_paused")


def test_a_summary_template_cannot_be_hidden_by_an_inherited_method():
    with pytest.raises(TypeError, match="would hide its template"):
        type("Child", (EVENT_TYPES["mind_paused"],), {"summary_template": "Paused"}, event="child")

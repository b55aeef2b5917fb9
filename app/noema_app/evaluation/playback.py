"""Plays a recording to a mind in the sandbox. Nothing here can reach the world but the model."""

from dataclasses import replace
from datetime import timedelta
from functools import partial

from noema_app.evaluation.recording import Recording
from noema_app.experiments.capabilities import offered
from noema_app.experiments.scripted_effects import unsent
from noema_app.experiments.scripted_inputs import OPERATOR, sleep_until
from noema_app.wiring import folding_services
from noema_cognition.model_client import Send
from noema_cognition.service import sandboxed
from noema_core.base.errors import NoemaError
from noema_core.base.names import GLOBAL_MIND
from noema_core.base.values import Json
from noema_core.decider.rules import Effect
from noema_core.domain.authority.capabilities import Capability
from noema_core.domain.definition.models import Models
from noema_core.events.dependencies import ServiceGraphRead
from noema_core.events.envelope import Payload
from noema_core.events.minds import MindConfigured
from noema_core.events.perception import ObservationReceived
from noema_core.events.system import CapabilitiesRegistered
from noema_core.sandbox.runner import Runner
from noema_core.sandbox.virtual_time import run_virtually, virtual_clock
from noema_executor.capabilities.tool import Call, Tool, ToolError
from noema_executor.decider.investigations import Investigate
from noema_executor.decider.notice_records import Message
from noema_executor.decider.service_graph import ReadGraph
from noema_executor.performer import Performer

_LEAD = timedelta(seconds=15)
# Long enough for the mind to see that a runbook's restart has not helped.
_LASTS = timedelta(minutes=15)
_BETWEEN_QUESTIONS = timedelta(seconds=30)


def capabilities_of(recording: Recording) -> list[Capability]:
    names = recording.capabilities
    return [each for each in offered([], None, names) if each.name in names]


def play(recording: Recording, model: tuple[str, Send] | None = None) -> list[Payload]:
    """All that the mind logged. Nobody answers its approvals, and its alerts never clear."""
    return run_virtually(_play(recording, model), recording.inputs[0].at - _LEAD)


async def _play(recording: Recording, model: tuple[str, Send] | None) -> list[Payload]:
    definition, services = recording.definition, folding_services()
    mind = definition.mind or ""
    if model:
        name, send = model
        definition = definition.but(
            models=Models(respond=name, plan=name, max_depth=1, confidence_threshold=0)
        )
        adapters = partial(sandboxed, send=send)
        services = [
            replace(e, sandboxed=adapters) if e.name == "cognition" else e for e in services
        ]
    runner = Runner(services, {"executor": _Executor(recording)}, together=True)
    await runner.send(GLOBAL_MIND, CapabilitiesRegistered(capabilities=capabilities_of(recording)))
    await runner.send(mind, MindConfigured(definition=definition, by=OPERATOR))
    async with runner:
        for each in recording.inputs:
            await sleep_until(each.at)
            await runner.send(mind, each.observation)
        await runner.advance(_LASTS)
        for question in recording.questions:
            said = {"text": question, "actor": OPERATOR.name, "occurred_at": virtual_clock()}
            asked = ObservationReceived(channel="message", trust="user", by=OPERATOR, **said)
            await runner.send(mind, asked)
            await runner.advance(_BETWEEN_QUESTIONS)
        if faults := runner.quarantined(mind):
            raise NoemaError(f"the mind of the case {recording.name} was quarantined: {faults}")
        return [event.payload for commit in await runner.commits(mind) for event in commit.events]


class _Executor:
    """Answers each read with what was recorded nearest to it in time. A write does nothing."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        tools = [Tool(each, partial(self._run, each)) for each in capabilities_of(recording)]
        self._perform = Performer(tools, virtual_clock)

    async def __call__(self, effect: Effect) -> Payload:
        job, now = effect.job, virtual_clock()
        if isinstance(job, Message):
            return unsent(job)
        if isinstance(job, ReadGraph):
            return ServiceGraphRead(appeared=self._recording.service_graph, afresh=True)
        if isinstance(job, Investigate):
            subject = job.request.alerts[0].subject
            if alike := [e for e in self._recording.investigations if e.subject == subject]:
                id = job.authorisation.investigation_id
                found = min(alike, key=lambda each: abs(each.at - now)).result
                return found.but(investigation_id=id, outage_id=job.request.outage_id)
        return await self._perform(effect)

    async def _run(self, capability: Capability, call: Call) -> Json:
        if capability.access == "write":
            return {}
        asked, now = (capability.name, call.target), virtual_clock()
        alike = [e for e in self._recording.readings if (e.capability, e.target) == asked]
        if not alike:
            raise ToolError("no data: the recording does not have this read")
        return min(alike, key=lambda each: abs(each.at - now)).output

"""Emits a finished reply, whether a model or a template worded it."""

from noema_cognition.decider.feelings import affect_of
from noema_cognition.decider.replies.instructions import report_on
from noema_cognition.decider.state import CognitionContext
from noema_core.events.deliberation import Line
from noema_core.events.replies import ReplyComposed


def send_reply(
    ctx: CognitionContext,
    observation_id: str,
    said: Line,
    deliberation_id: str | None = None,
    model: str | None = None,
    *,
    without_model: str | None = None,
) -> None:
    item = ctx.state.inbox[observation_id]
    report = report_on(item, ctx.state.mind)
    lines = (*report.lines, said)
    said = Line(
        text="\n".join(line.text for line in lines if line.text),
        cites=tuple(dict.fromkeys(cited for line in lines for cited in line.cites)),
    )
    aside = f"\nThis is my plain wording, as {without_model}." if without_model else ""
    composed = ReplyComposed(
        observation_id=observation_id,
        text=said.text + aside,
        cites=said.cites,
        answers=bool(item.questions or item.inquiries),
        worded_by=model,
        offer=report.offer,
    )
    used = [observation_id, *filter(None, [deliberation_id]), *(cited.id for cited in said.cites)]
    ctx.emit(
        composed, parents=used, derived_from=[*used, *item.sources], **affect_of(ReplyComposed)
    )

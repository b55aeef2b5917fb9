"""Gives the few series of an investigation that are worth drawing, and not all that it read."""

import asyncio
import zlib
from collections.abc import Sequence
from datetime import UTC, datetime

from noema_core.api import models
from noema_core.base.errors import Refusal
from noema_core.hosting import queries
from noema_core.hosting.query_router import QueryContext
from noema_diagnosis.evidence import parse_evidence
from noema_diagnosis.highlights import highlights
from noema_executor.evidence.store import MAX_BYTES_PER_MIND, EvidenceStore

_MAX_SERIES = 6


def _charts(content: bytes, subjects: Sequence[str]) -> models.Charts:
    evidence = parse_evidence(zlib.decompress(content))
    return models.Charts(
        alert_at=datetime.fromtimestamp(evidence.at, UTC),
        series=[
            models.ChartedSeries(
                subject=each.subject,
                metric=each.metric,
                caller=each.caller,
                finding=finding,
                points=each.values.tolist(),
            )
            for each, finding in highlights(evidence, subjects, _MAX_SERIES)
        ],
        changes=[
            models.BlamedChange(
                **each.model_dump(exclude={"at"}, exclude_none=True),
                at=datetime.fromtimestamp(each.at, UTC),
            )
            for each in evidence.changes
        ],
    )


async def charts(
    store: EvidenceStore, context: QueryContext, query: queries.Charts
) -> models.Charts:
    content = await store.get(context.mind, query.id, query.digest, 0, MAX_BYTES_PER_MIND)
    if content is None:
        raise Refusal(404, models.EVIDENCE_GONE)
    return await asyncio.to_thread(_charts, content, query.subjects)

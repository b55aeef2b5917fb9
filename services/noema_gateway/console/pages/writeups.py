"""The post-mortem and the hand-over report, to read or to download."""

import re
from collections.abc import Iterable
from datetime import timedelta
from typing import Annotated

from fastapi import Query, Response
from markupsafe import Markup

from noema_core.api import models
from noema_core.base.clock import wall_clock
from noema_core.writeups import postmortem, report
from noema_gateway.console.guard import console_router, open_to
from noema_gateway.console.page_context import RecordId, Visiting
from noema_gateway.http.calls import M, Mind

router = console_router()


def _as_file(name: str, lines: Iterable[str]) -> Response:
    named = {"Content-Disposition": f'attachment; filename="{name}.md"'}
    return Response("\n".join(lines), media_type="text/markdown", headers=named)


def _as_html(lines: Iterable[str]) -> Markup:
    """Without its title. The Markdown escapes what people wrote, and no HTML in it is obeyed."""
    from markdown_it import MarkdownIt

    _, *body = lines
    html = MarkdownIt("js-default").render("\n".join(body))
    return Markup(
        re.sub(r"(?s)<table>.*?</table>", r'<div class="scrolls" tabindex="0">\g<0></div>', html)
    )


@router.get("/incidents/{mind}/{id}/postmortem", openapi_extra=open_to("read"))
async def postmortem_page(
    mind: Mind, id: RecordId, visit: Visiting, download: bool = False
) -> Response:
    found = await visit.api.get(f"minds/{mind}/incidents/{id}/postmortem")
    lines = postmortem.markdown(models.Postmortem.model_validate(found))
    if download:
        return _as_file(f"post-mortem-{id}", lines)
    return visit.show("postmortem", found=found, id=id, writeup=_as_html(lines))


@router.get(f"{M}/report", openapi_extra=open_to("read"))
async def report_page(
    mind: Mind,
    visit: Visiting,
    hours: Annotated[int, Query(ge=1, le=24 * 366)] = 24,
    download: bool = False,
) -> Response:
    since = wall_clock() - timedelta(hours=hours)
    found = await visit.api.get(f"minds/{mind}/report", since=since.isoformat())
    lines = report.markdown(models.HandoverReport.model_validate(found))
    if download:
        return _as_file(f"{mind}-report", lines)
    return await visit.show_mind("report", mind, hours=hours, writeup=_as_html(lines))

import json

import httpx2
import pytest

from noema_core.domain.runbook_sections import Position, sections_in
from noema_gateway.ingest.formats.documents import Document
from tests.support.minds import OPERATOR, WORKER, in_memory, running_minds, virtually
from tests.support.pasts import places_of, redact

RUNBOOK = f"""---
title: Worker Unhealthy
---

# WorkerUnhealthy

## Meaning

The worker has stopped taking jobs.

## Diagnosis

{"Read its log, and look for a lock. " * 40}

## Mitigation

Release the lock:

```shell
# Impact
unlock --all
```

### If that fails

Move the queue.
"""


@virtually
async def test_the_right_section_is_quoted_and_a_page_links_to_it():
    pages = []

    def webhook(request):
        pages.append(json.loads(request.content)["text"])
        return httpx2.Response(200)

    async def ask(text):
        return (await minds.say(text))["text"]

    async with running_minds(webhook=webhook, notice_url="http://pager.test/") as minds:
        await minds.configure()
        await minds.tell(*Document.of(RUNBOOK).observed(OPERATOR, "runbooks/worker.md"))
        opening, *lines = (await ask("How do I fix WorkerUnhealthy?")).splitlines()
        assert "under \u201cMitigation\u201d, at low trust" in opening
        assert lines == [
            *("> Release the lock:", "> # Impact", "> unlock --all"),
            *("> If that fails", "> Move the queue."),
        ]
        assert "stopped taking jobs" in await ask("What does WorkerUnhealthy mean?")
        assert await ask("How do I fix DiskFull?") == "I don't know."

        await minds.alert()
        await minds.wait("1m")
        assert "unlock --all" in await ask(f"How do I fix {WORKER}?")
        section = await minds.only("runbook-sections", kind="mitigation")
        assert f"/minds/atlas/runbook-sections/{section['id']}" in pages[0]
        assert "unlock" not in pages[0]

        newer = RUNBOOK.replace("unlock --all", "unlock --stale")
        await minds.tell(*Document.of(newer).observed(OPERATOR, "runbooks/worker.md"))
        answer = await ask("how do i fix it")
        assert ("--stale" in answer, "--all" in answer) == (True, False)


@in_memory
async def test_commands_are_quoted_as_they_stand_until_their_part_is_redacted(minds):
    await minds.configure()
    steps = ["sync", "spec:", "  size: zebrafish", "sync"]
    runbook = "\n".join(["# etcdNoQuorum", "## Mitigation", "```", *steps, "```"])
    [id] = await minds.tell(*Document.of(runbook).observed(OPERATOR, "etcd.md"))
    await minds.tell(*Document.of("# How do I fix\n## Fix\nwipe it").observed(OPERATOR, "x.md"))

    _, *lines = (await minds.say("How do I fix etcdNoQuorum?"))["text"].splitlines()
    assert lines == [f"> {each}" for each in steps]

    await redact(minds, target_id=id)
    assert not await places_of(minds, "zebrafish")


@pytest.mark.parametrize(
    ("text", "source", "found"),
    [
        (
            "# Alerts\n## AaBb\n### Fix\none\n## CcDd\n### Fix\ntwo",
            "",
            [("aabb", "one"), ("ccdd", "two")],
        ),
        (
            "Disk Full\n\nMitigation\n----------\nclean up",
            "DiskFull.rst",
            [("diskfull", "clean up")],
        ),
        (
            "# Runbook: Disk full\n## Remediation steps\nclean up\n## See also\nx",
            "",
            [("diskfull", "clean up")],
        ),
        (
            "# etcdNoQuorum\n## Fix\n<details>\nvote\n</details>",
            "OpenShift.md",
            [("etcdnoquorum", "vote")],
        ),
        ("# AaBb\n## Diagnosis\nlook\n## Mitigation\n\nTODO", "", [("aabb", "look")]),
        ("# Minutes\nWe talked.", "minutes.md", []),
    ],
)
def test_a_section_is_for_the_alert_that_its_headings_or_its_file_name(text, source, found):
    sections, _ = sections_in(text, Position.at_start("", source, text))
    assert [(each.alert, each.text) for each in sections] == found

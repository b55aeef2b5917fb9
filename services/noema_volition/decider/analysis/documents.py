"""Finds an alert's runbook among the documents that the mind was given."""

from noema_core.domain.runbook_sections import SectionKind
from noema_volition.decider.records.questions import RunbookPart
from noema_volition.decider.state import Volition


def section_for(state: Volition, key: str, kind: SectionKind = "mitigation") -> list[RunbookPart]:
    """One section's parts, from the latest document. Many runbooks have only a diagnosis."""
    parts = state.runbook_parts.find(("alert", key))
    for wanted in (kind, "mitigation", "diagnosis"):
        if found := [each for each in parts if each.kind == wanted]:
            return [each for each in found if each.document_id == found[-1].document_id]
    return []

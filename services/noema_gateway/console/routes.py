from fastapi import APIRouter

from noema_gateway.console import assets, links
from noema_gateway.console.pages import (
    actions,
    approvals,
    beliefs,
    chat,
    commitments,
    experiments,
    history,
    inbox,
    incident,
    incidents,
    minds,
    pausing,
    policy,
    proposals,
    records,
    redaction,
    runbooks,
    sign_in,
    timeline,
    why,
    writeups,
)

PAGES = (
    sign_in,
    inbox,
    approvals,
    proposals,
    writeups,
    incident,
    incidents,
    minds,
    timeline,
    chat,
    beliefs,
    records,
    redaction,
    policy,
    commitments,
    history,
    experiments,
    runbooks,
    why,
    pausing,
    actions,
)

router = APIRouter()
for _routes in (assets, links, *PAGES):
    router.include_router(_routes.router)

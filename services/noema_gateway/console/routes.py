from fastapi import APIRouter

from noema_gateway.console import assets, links
from noema_gateway.console.pages import (
    actions,
    beliefs,
    chat,
    commitments,
    experiments,
    history,
    inbox,
    incidents,
    minds,
    pausing,
    policy,
    records,
    redaction,
    sign_in,
    timeline,
    why,
)

PAGES = (
    sign_in,
    inbox,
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
    why,
    pausing,
    actions,
)

router = APIRouter()
for _routes in (assets, links, *PAGES):
    router.include_router(_routes.router)

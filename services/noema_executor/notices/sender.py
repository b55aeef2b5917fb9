"""Sends a message by its route. An address is a secret, so only names are ever reported."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx2
import structlog

from noema_core.api.models import NoticeTest
from noema_core.base.errors import Refusal, error_location
from noema_core.decider.rules import Effect
from noema_core.domain.authority.unmatched import nearest
from noema_core.domain.definition.escalation import DEFAULT_ROUTE
from noema_core.events import notices
from noema_core.events.envelope import Payload
from noema_core.runtime.effects import Perform
from noema_core.telemetry import metrics
from noema_executor.capabilities.tool import Inconclusive, ToolError
from noema_executor.decider.escalation_records import PagerUpdate
from noema_executor.decider.notice_records import Message
from noema_executor.decider.slack_records import SlackEdit
from noema_executor.notices.formats import masked_message
from noema_executor.notices.settings import (
    AppriseService,
    NoticeSettings,
    PagerDutyService,
    Route,
    SlackChannel,
    Webhook,
)
from noema_executor.notices.slack.poster import SlackPoster
from noema_executor.notices.transport import TIMEOUT_S, Pager, References, Transport, Undelivered
from noema_executor.notices.webhook import WebhookTransport


class Sender:
    """Sends notices by the routes that the settings name."""

    def __init__(self, web: httpx2.AsyncClient, settings: NoticeSettings) -> None:
        self._web = web
        self._public_url = settings.public_url
        self._slack = SlackPoster(settings.public_url)
        self._routes = settings.routes
        self._transports = {name: self._transport(name, it) for name, it in self._routes.items()}
        metrics.NOTICE_ROUTES.set(len(self._routes))

    def _transport(self, name: str, route: Route) -> Transport:
        match route:
            case PagerDutyService():
                # Each library is loaded only by an install that uses it.
                from noema_executor.notices.pagerduty import PagerDutyTransport

                return PagerDutyTransport(name, route, self._public_url)
            case AppriseService():
                from noema_executor.notices.apprise import AppriseTransport

                return AppriseTransport(name, route, self._public_url)
            case Webhook():
                return WebhookTransport(name, route, self._web, self._public_url)
            case SlackChannel():
                return self._slack.transport(route.slack_channel)

    def _name_of(self, route: str | None) -> str:
        return route if route and route in self._routes else DEFAULT_ROUTE

    async def send(self, message: Message) -> tuple[str, References] | None:
        """Returns the route's name, or None if there is no route. Raises as a tool does."""
        logger = structlog.get_logger(mind=message.mind, notice=message.notice_id)
        name = self._name_of(message.route)
        if name not in self._routes:
            logger.warning("a notice is only recorded, as NOEMA_NOTICE_URL is not set")
            return None
        if message.route not in (None, name):
            logger.warning(
                "a notice's route is not in NOEMA_NOTICE_ROUTES, so it takes the default"
            )
        async with self._attempt(name, logger):
            return name, await self._transports[name].send(masked_message(message))

    @asynccontextmanager
    async def _attempt(self, name: str, logger: structlog.BoundLogger) -> AsyncIterator[None]:
        """Limits the time. Logs a failure, and raises it with no text but Noema's own."""
        try:
            async with asyncio.timeout(TIMEOUT_S):
                yield
        except (ToolError, Inconclusive) as error:
            logger.error("a notice was not delivered", error=str(error))
            raise
        except Exception as error:
            reason = f"the sender broke ({error_location(error)})"
            if isinstance(error, TimeoutError):
                kind = "webhook" if isinstance(self._routes[name], Webhook) else "route"
                reason = f"the {name} {kind} did not answer in {TIMEOUT_S}s"
            logger.error("a notice was not delivered", error=reason)
            raise Inconclusive(reason) from None

    async def test(self, route: str, id: str) -> NoticeTest:
        if route not in self._routes:
            hint = nearest(route, self._routes) or "; set NOEMA_NOTICE_URL or NOEMA_NOTICE_ROUTES"
            raise Refusal(422, f"there is no route {route}{hint}")
        text = f"This is a test of the {route} route. Nothing is wrong."
        item, failure = notices.NoticeItem(kind="message", id=id, subject="", text=text), None
        try:
            await self.send(Message(notice_id=id, mind="noema", route=route, items=(item,)))
        except (ToolError, Inconclusive) as error:
            failure = str(error)
        return NoticeTest(route=route, kind=self._routes[route].kind, error=failure)

    async def _update_pager(self, update: PagerUpdate) -> Payload:
        about, name = update.model_dump(exclude={"mind"}), self._name_of(update.route)
        if not isinstance(pager := self._transports.get(name), Pager):
            return notices.PagerUpdateFailed(
                **about, error="the route is no longer a pager", given_up=True
            )
        try:
            async with self._attempt(name, structlog.get_logger(mind=update.mind)):
                await pager.update(update.mind, update.about_id, update.action)
        except (ToolError, Inconclusive) as error:
            wait_s = error.retry_after_s if isinstance(error, Undelivered) else 0
            return notices.PagerUpdateFailed(**about, error=str(error), retry_after_s=wait_s)
        return notices.PagerUpdated(**about)

    async def _deliver(self, message: Message) -> notices.NoticeOutcome:
        outcome = await self._try(message)
        if not isinstance(self._transports.get(self._name_of(message.route)), Pager):
            return outcome
        # One that was left out may have been sent by a process that then died.
        ids = (each.about_id for each in message.triggers or () if each.ends)
        return outcome.but(triggered={id: id in outcome.references for id in ids})

    async def _try(self, message: Message) -> notices.NoticeOutcome:
        about = message.model_dump(include={"notice_id", "route", "left_out"})
        if not message.items:
            return notices.NoticeDropped(**about)
        try:
            sent = await self.send(message)
        except Undelivered as error:
            return notices.NoticeFailed(**about, error=str(error), **vars(error))
        except (ToolError, Inconclusive) as error:
            return notices.NoticeFailed(**about, error=str(error))
        if sent is None:
            return notices.NoticeUnsent(**about)
        return notices.NoticeDelivered(**about, webhook=sent[0], references=sent[1])

    def beside(self, run_tool: Perform) -> Perform:
        """Performs all of the executor's effects: notices here, and the rest with `run_tool`."""

        async def perform(effect: Effect) -> Payload:
            match effect.job:
                case PagerUpdate():
                    return await self._update_pager(effect.job)
                case Message():
                    return await self._deliver(effect.job)
                case SlackEdit():
                    return await self._slack.edit(effect.job)
            return await run_tool(effect)

        return perform

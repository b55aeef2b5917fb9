"""What operators and minds send to policy."""

from noema_core.events.approvals import InvocationRequested
from noema_core.events.grants import GrantOffered
from noema_core.events.minds import PauseOfAllSet
from noema_core.events.plans import ActionRequested
from tests.support.minds import OPERATOR, WORKER, configured

# Sections under which a restart asks only by default, so that a grant can allow it.
PLAIN = {"commitments": [], "policies": []}
PLAIN_MIND = configured(**PLAIN)
PAUSE_ALL = PauseOfAllSet(paused=True, by=OPERATOR)
RESUME_ALL = PAUSE_ALL.but(paused=False)


def offered(target="atlas-*", capability="service.restart", expires_in="1h", count=None):
    return GrantOffered(
        capability=capability, target=target, expires_in=expires_in, count=count, by=OPERATOR
    )


def invoked(service=WORKER, capability="service.restart"):
    return InvocationRequested(capability=capability, parameters={"service": service}, by=OPERATOR)


def requested(service=WORKER, **more):
    return ActionRequested(
        capability="service.restart",
        parameters={"service": service},
        plan_id="plan",
        step=0,
        target=service,
        reason="it is down",
        **more,
    )

import pytest

from noema_core.events.approvals import ActionAuthorised, ApprovalRequested, CapabilityRequestEnded
from noema_core.events.grants import CapabilityRequestAnswered, CapabilityRequestOpened, GrantGiven
from noema_core.events.plans import ActionWithdrawn, CapabilityRequested
from noema_core.events.system import CommandRefused
from noema_executor.capabilities.http import POST
from noema_executor.capabilities.services import RESTART
from noema_policy.decider import DECIDER
from tests.support.authority import PLAIN_MIND, offered, requested
from tests.support.deciding import CAPABILITIES, Scene
from tests.support.minds import OPERATOR, UNATTENDED, WORKER, configured

ASKED = CapabilityRequested(
    plan_id="plan", step=0, capability="service.restart", target=WORKER, reason="it is often down"
)
DENYING = configured(commitments=[], policies=[{"effect": "DENY"}])


@pytest.fixture
def asking():
    policy = Scene(DECIDER).given(PLAIN_MIND, ASKED)
    policy.decides(CapabilityRequestOpened)
    return policy


def answer(policy, expires_in="1h", **more):
    id = policy.last(CapabilityRequested).id
    return CapabilityRequestAnswered(request_id=id, expires_in=expires_in, by=OPERATOR, **more)


def test_asking_for_a_grant_gives_none(asking):
    asking.given(requested()).decides(ApprovalRequested)


def test_an_operator_grants_a_request_once(asking):
    asking.given(answer(asking, count=1), answer(asking))
    grant, ended, _ = asking.decides(GrantGiven, CapabilityRequestEnded, CommandRefused)

    assert (grant.target, grant.count) == (WORKER, 1)
    assert (ended.status, ended.grant_id) == ("granted", asking.last(GrantGiven).id)
    asking.given(requested()).decides(ActionAuthorised)


def test_a_wildcard_in_the_target_does_not_widen_the_grant():
    policy = Scene(DECIDER).given(PLAIN_MIND, ASKED.but(target="*"))
    policy.given(answer(policy)).decides(
        CapabilityRequestOpened, GrantGiven, CapabilityRequestEnded
    )
    policy.given(requested()).decides(ApprovalRequested)


def test_a_grant_that_was_asked_for_an_ipv6_host_covers_it():
    asked = ASKED.but(capability=POST.name, target="[2001:db8::1]:8080")
    policy = Scene(DECIDER, capabilities={POST.name: POST}).given(PLAIN_MIND, asked)
    policy.given(answer(policy)).decide()
    post = requested().but(capability=POST.name, parameters={"url": f"http://{asked.target}/"})
    policy.given(post).decides(ActionAuthorised)


def test_an_operator_denies_a_request(asking):
    [ended] = asking.given(answer(asking, None, note="No.")).decides(CapabilityRequestEnded)
    assert (ended.status, ended.note) == ("denied", "No.")


@pytest.mark.parametrize(
    ("before", "capability", "status", "reason"),
    [
        ([DENYING], "service.restart", "refused", "DENY"),
        ([configured(policies=[])], "service.restart", "refused", "commitment"),
        ([PLAIN_MIND], "wipe", "refused", "locked"),
        ([PLAIN_MIND], "service.reboot", "refused", "no such capability"),
        ([configured(**UNATTENDED)], "service.restart", "granted", "ALLOW"),
        ([PLAIN_MIND, offered()], "service.restart", "granted", "grant"),
    ],
)
def test_policy_answers_by_itself_when_a_grant_is_needless_or_useless(
    before, capability, status, reason
):
    capabilities = CAPABILITIES | {"wipe": RESTART.but(name="wipe", locked=True)}
    policy = Scene(DECIDER, capabilities=capabilities).given(*before)
    policy.decide()

    [ended] = policy.given(ASKED.but(capability=capability)).decides(CapabilityRequestEnded)

    assert ended.status == status
    assert reason in ended.reason


def test_at_most_five_are_open_and_an_answer_frees_a_place(asking):
    denial = answer(asking, None)
    asking.given(*(ASKED.but(target=f"atlas-{n}") for n in range(5)))
    *_, sixth = asking.decides(*[CapabilityRequestOpened] * 4, CapabilityRequestEnded)
    assert sixth.status == "refused"

    asking.given(denial, ASKED).decides(CapabilityRequestEnded, CapabilityRequestOpened)


def test_a_request_expires_and_a_late_answer_gives_nothing(asking):
    assert asking.next_wake == asking.last().payload.expires_at
    asking.after("1h").given(answer(asking))
    _, ended = asking.decides(CommandRefused, CapabilityRequestEnded)
    assert ended.status == "expired"


def test_a_request_that_is_taken_back_can_no_longer_be_granted(asking):
    withdrawn = ActionWithdrawn(request_id=asking.last(CapabilityRequested).id, reason="it cleared")
    asking.given(withdrawn, answer(asking))
    _, ended = asking.decides(CommandRefused, CapabilityRequestEnded)
    assert (ended.status, ended.reason) == ("withdrawn", "it cleared")


@pytest.mark.parametrize(("change", "status"), [(offered(), "granted"), (DENYING, "refused")])
def test_an_open_request_ends_when_policy_changes_under_it(asking, change, status):
    assert asking.given(change).decide()[-1].status == status

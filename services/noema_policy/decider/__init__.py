from noema_core.deciding.decider import Decider
from noema_policy.decider import approvals, authorisations, requests
from noema_policy.decider.state import Policy

# Policy works on while a mind is paused. It is the executor that holds back.
DECIDER = Decider(
    "policy", Policy, [requests.rules, approvals.rules, authorisations.rules], uses_world=True
)

"""The API's answers and lists. A status or a kind is plain text, as a newer Noema may add one."""

# ruff: noqa: F403
from noema_core.api.models.alerts import *
from noema_core.api.models.attention import *
from noema_core.api.models.authority import *
from noema_core.api.models.base import *
from noema_core.api.models.history import *
from noema_core.api.models.inbox import *
from noema_core.api.models.investigations import *
from noema_core.api.models.knowledge import *
from noema_core.api.models.minds import *
from noema_core.api.models.outages import *
from noema_core.api.models.postmortems import *
from noema_core.api.models.proposals import *
from noema_core.api.models.status import *
from noema_core.api.models.volition import *

import json

import pytest

from tests.notices.telling import SECRET
from tests.support.install import Install


@pytest.fixture(scope="session")
def notifying(tmp_path_factory, stage, peer):
    """An install whose notices go to the peer, which is not in NOEMA_HTTP_ALLOW."""
    routes = {"chat": {"url": f"{peer.url}/chat-notices/{SECRET}", "format": "slack"}}
    environment = stage.environment | {
        "NOEMA_NOTICE_URL": f"{peer.url}/notices/{SECRET}",
        "NOEMA_NOTICE_ROUTES": json.dumps(routes),
        "NOEMA_LOG_LEVEL": "debug",
    }
    with Install(tmp_path_factory.mktemp("notifying"), environment=environment) as install:
        yield install


@pytest.fixture
def api(notifying):
    return notifying.api

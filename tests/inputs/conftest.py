"""An install that has webhook secrets and a watched folder."""

import json

import pytest

from tests.inputs.sending import GITHUB_SECRET, NARROW_SECRET, WEBHOOK_SECRET
from tests.support.install import Install


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("documents")


@pytest.fixture(scope="session")
def install(tmp_path_factory, folder):
    signers = [
        {"secret": GITHUB_SECRET},
        {"secret": NARROW_SECRET, "name": "payments-github", "minds": ["payments"]},
    ]
    environment = {
        "NOEMA_GITHUB_SECRET": json.dumps(signers),
        "NOEMA_WEBHOOK_SECRET": WEBHOOK_SECRET,
        "NOEMA_DOCUMENTS_FOLDER": str(folder),
        "NOEMA_DOCUMENTS_SCAN_EVERY": "200ms",
    }
    with Install(tmp_path_factory.mktemp("install"), environment=environment) as install:
        yield install

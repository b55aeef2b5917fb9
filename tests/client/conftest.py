import pytest


@pytest.fixture
def client(install):
    with install.client() as client:
        yield client

import pytest

from tests.recall.shelf import Shelf


@pytest.fixture
async def shelf():
    shelf = Shelf()
    yield shelf
    await shelf.recall.close()

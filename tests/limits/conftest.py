"""An install whose gateway has a process to itself, so that its memory can be watched."""

import threading
from contextlib import contextmanager

import psutil
import pytest

from tests.support.install import Install


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    with Install(tmp_path_factory.mktemp("limits"), split=True) as install:
        yield install


@pytest.fixture
def mind(api):
    """Paused, since thinking about the largest inputs would take minutes."""
    mind = api.new_mind()
    mind.post("/pause")
    return mind


@pytest.fixture
def costing(install):
    """Caps the gateway's growth and its processor time, which other load does not lengthen."""
    gateway = psutil.Process(install.connection.pids["gateway"])

    @contextmanager
    def at_most(mib, seconds=20):
        sizes, began, done = [gateway.memory_info().rss], gateway.cpu_times(), threading.Event()

        def watch():
            while not done.wait(0.01):
                sizes.append(gateway.memory_info().rss)

        watcher = threading.Thread(target=watch)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
        assert (max(sizes) - sizes[0]) / 2**20 <= mib
        assert gateway.cpu_times().user - began.user <= seconds

    return at_most

"""`noema up` as users get it. Other tests' installs run in one process, which starts faster."""

import os
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from noema_core.base.names import SERVICES
from noema_core.hosting.sibling import SIBLING_SERVICES
from tests.support.api import answer
from tests.support.install import Install
from tests.support.ports import free_ports
from tests.support.waiting import eventually
from tests.support.workers import on_call, raise_alert

MODELS_KEYS = {"ANTHROPIC_API_KEY", "OPENAI_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"}

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(os.cpu_count() == 1, reason="one core gets one process"),
]


@pytest.fixture(scope="module")
def install(tmp_path_factory, stage):
    settings = {"NOEMA_SINGLE_PROCESS": "", "NOEMA_PROBE_PORT": str(free_ports([0])[0])}
    settings |= dict.fromkeys(MODELS_KEYS, "dummy")
    home = tmp_path_factory.mktemp("default")
    with Install(home, environment=stage.environment | settings, forked=False) as install:
        yield install


def probe(install, path):
    return install.http.get(f"http://127.0.0.1:{install.environment['NOEMA_PROBE_PORT']}{path}")


def samples(text):
    families = list(text_string_to_metric_families(text))
    found = [sample for family in families for sample in family.samples]
    assert max(Counter(family.name for family in families).values()) == 1
    assert max(Counter((each.name, *sorted(each.labels.items())) for each in found).values()) == 1
    return found


def readiness(text):
    return {e.labels["service"]: e.value for e in samples(text) if e.name == "noema_ready"}


def test_an_incident_passes_and_one_scrape_has_every_services_metrics(install):
    pids, mind = install.connection.pids, install.api.new_mind(on_call())
    answer(mind.decide(raise_alert(mind), wait="settled"))

    assert mind.only("/incidents")["status"] == "fulfilled"
    assert pids["gateway"] == pids["snapshot"] == pids["policy"] != pids["executor"]
    assert {pids[each] for each in SIBLING_SERVICES} == {pids["executor"]}
    assert "NOEMA_POLICY_NATS_URL" not in psutil.Process(pids["executor"]).environ()
    assert not MODELS_KEYS & psutil.Process(pids["gateway"]).environ().keys()
    assert psutil.Process(pids["cognition"]).environ().keys() >= MODELS_KEYS
    for scrape in (
        install.http.get(f"{install.connection.url}/metrics"),
        probe(install, "/metrics"),
    ):
        found = samples(scrape.text)
        writers = {e.labels["service"] for e in found if e.name == "noema_events_total" and e.value}
        memory = [e.labels for e in found if e.name == "process_resident_memory_bytes"]
        assert writers >= {"gateway", "policy", *SIBLING_SERVICES}
        assert readiness(scrape.text).keys() == set(SERVICES)
        assert memory == [{}, {"process": "second"}]
        assert [e.labels for e in found if e.name == "noema_notice_routes"] == [{}]


def test_the_probes_show_a_frozen_second_process_and_follow_its_restart(install):
    frozen = install.connection.pids["executor"]
    os.kill(frozen, signal.SIGSTOP)
    try:
        with ThreadPoolExecutor() as threads:
            ready, scrape = threads.map(partial(probe, install), ["/readyz", "/metrics"])
    finally:
        install.kill("executor")

    assert ready.status_code == 503
    assert [readiness(scrape.text)[each] for each in SIBLING_SERVICES] == [0] * 4
    eventually(lambda: probe(install, "/readyz").is_success, "readiness")
    eventually(lambda: all(readiness(probe(install, "/metrics").text).values()), "the gauges")

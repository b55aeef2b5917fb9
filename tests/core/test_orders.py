import pytest

from noema_core.domain.orders import orders_in


def read(words, named=()):
    return [(order.capability, order.parameters) for order in orders_in(words, named)]


@pytest.mark.parametrize(
    "words",
    [
        "restart web-1",
        "Please restart the web-1 service now.",
        "Can you bounce `web-1` for me?",
        "I\u2019d like you to restart service web-1, please",
    ],
)
def test_a_plain_order_is_read_however_politely_it_is_put(words):
    assert read(words) == [("service.restart", {"service": "web-1"})]


@pytest.mark.parametrize(
    "words",
    [
        "don't restart web-1",
        "never restart web-1",
        "restart web-1 tomorrow",
        "restart web-1 if it fails",
        "restart web-1 unless Mira objects",
        "restart everything",
        "restart web-1, later",
        "restart it",
        "restart web-*",
        "restart ${subject}",
        "scale web-1 by 2",
        "evict it",
        "cordon everything",
        "post {not json} to https://hooks.example/a",
        "what if we restarted web-1",
    ],
)
def test_anything_less_plain_is_no_order(words):
    assert read(words) == []


def test_it_stands_for_the_one_thing_named():
    assert read("restart it", ["web-1"]) == [("service.restart", {"service": "web-1"})]
    assert read("restart it", ["web-1", "web-2"]) == []


@pytest.mark.parametrize(
    ("words", "orders"),
    [
        (
            "restart a1, b2 and c3",
            [("service.restart", {"service": s}) for s in ("a1", "b2", "c3")],
        ),
        (
            "restart api in namespace shop",
            [("service.restart", {"namespace": "shop", "service": "api"})],
        ),
        ("check the status of api", [("service.status", {"service": "api"})]),
        ("show me the logs of api", [("logs.query", {"service": "api"})]),
        ("check the disk usage", [("host.disk.usage", {})]),
        (
            "fetch https://docs.example/a?b=1",
            [("http.fetch", {"url": "https://docs.example/a?b=1"})],
        ),
        ("drop the orders database", [("delete_database", {})]),
    ],
)
def test_each_form_names_its_capability(words, orders):
    assert read(words) == orders

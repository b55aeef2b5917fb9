import re
from pathlib import Path

from noema_core.client import Client

PAGE = (Path(__file__).parents[2] / "docs/api/client.md").read_text("utf-8")


def test_the_examples_run(install, monkeypatch, capsys):
    monkeypatch.setenv("NOEMA_URL", install.connection.url)
    monkeypatch.setenv("NOEMA_TOKEN", install.connection.token)

    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), {})

    printed = capsys.readouterr().out
    for expected in ("pump", "'observation'", "Mira", "approved True", "409 ", "fan"):
        assert expected in printed


def test_every_method_is_listed():
    methods = {name for name in dir(Client) if not name.startswith("_")}

    assert methods - set(re.findall(r"`(\w+)`", PAGE)) == {"close", "download", "items"}

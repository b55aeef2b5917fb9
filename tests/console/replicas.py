"""A second gateway beside the shared install, and the OpenID provider that it trusts."""

import json
from contextlib import suppress
from operator import attrgetter
from threading import Thread

import flask
import httpx
import oidc_provider_mock
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
from werkzeug.serving import make_server

from noema_cli.embedded.folder import LOOPBACK, free_ports
from noema_cli.processes import Child
from tests.support.install import NOEMA
from tests.support.waiting import PATIENCE_S, eventually

ROLES = {"staff": "viewer", "sre": {"role": "operator", "minds": ["atlas"]}}

# The mock's last release for Python 3.11 reads these from where Authlib used to keep them.
for _name in ("redirect_uri", "data"):
    setattr(FlaskOAuth2Request, _name, property(attrgetter(f"payload.{_name}")))


class Provider:
    def __init__(self):
        app, self.token_requests = oidc_provider_mock.app(require_nonce=True), []
        app.before_request(self._note)
        self._server = make_server(LOOPBACK, 0, app, threaded=True)
        self.url = f"http://{LOOPBACK}:{self._server.server_port}"

    def _note(self):
        if flask.request.path == "/oauth2/token":
            self.token_requests.append(flask.request.form.to_dict())

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()


class Replica:
    def __init__(self, install, provider, folder):
        (port,) = free_ports([0])
        self.url, self._http = f"http://{LOOPBACK}:{port}", install.http
        environment = install.environment | {
            "NOEMA_NATS_URL": install.secrets.nats_url_of("gateway"),
            "NOEMA_DATABASE_URL": install.secrets.database_url_of("gateway"),
            "NOEMA_ADMIN_TOKEN": install.connection.token,
            "NOEMA_HTTP_PORT": str(port),
            "NOEMA_PUBLIC_URL": self.url,
            "NOEMA_SIGN_IN_LINK_LASTS": "1ms",
            "NOEMA_OIDC_ISSUER": provider.url,
            "NOEMA_OIDC_CLIENT_ID": "noema",
            "NOEMA_OIDC_CLIENT_SECRET": "the client's secret",
            "NOEMA_OIDC_ROLES": json.dumps(ROLES),
            "NO_PROXY": LOOPBACK,
        }
        command = [*NOEMA, "serve", "gateway"]
        self._child = Child("replica", command, {"env": environment}, log=folder / "replica.log")

    def __enter__(self):
        def answers():
            assert self._child.process.poll() is None, self._child.log.read_text()
            with suppress(httpx.TransportError):
                return self._http.get(f"{self.url}/healthz").is_success

        self._child.start()
        eventually(answers, "the replica")
        return self

    def __exit__(self, *error):
        self._child.process.terminate()
        self._child.process.wait(PATIENCE_S)

    def restart(self):
        self.__exit__()
        self.__enter__()

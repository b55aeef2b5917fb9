"""`noema up` keeps a service's secret settings from the other processes."""

from pydantic import TypeAdapter

from noema_app.supervisor import OWN_SECRETS
from noema_core.base.names import SERVICES
from tools.reference.settings import settings_classes


def test_every_secret_setting_of_a_service_is_listed_as_its_own():
    secrets = {
        (service, f"NOEMA_{name.upper()}")
        for settings in settings_classes()
        if (service := settings.__module__.partition(".")[0].removeprefix("noema_")) in SERVICES
        for name, field in settings.model_fields.items()
        if "'password'" in str(TypeAdapter(field.annotation).json_schema())
    }

    assert ("executor", "NOEMA_LOKI_TOKEN") in secrets
    unlisted = {name for service, name in secrets if not name.startswith(OWN_SECRETS[service])}
    # No process inherits this one: the gateway is handed it.
    assert unlisted == {"NOEMA_ADMIN_TOKEN"}

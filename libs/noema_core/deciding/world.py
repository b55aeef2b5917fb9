"""What holds for all minds at one position of the log."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from noema_core.authority.capabilities import Capability
from noema_core.authority.policy import Rule
from noema_core.definition.mind_file import MindFile
from noema_core.events.envelope import Event, Payload
from noema_core.events.minds import GlobalRulesSet, TemplateSet
from noema_core.events.system import CapabilitiesRegistered


@dataclass(frozen=True, slots=True)
class World:
    capabilities: Mapping[str, Capability] = field(default_factory=dict)
    rules: tuple[Rule, ...] = ()
    templates: Mapping[str, MindFile] = field(default_factory=dict)

    def evolve(self, event: Event[Payload]) -> "World":
        match event.payload:
            case CapabilitiesRegistered(capabilities=capabilities):
                return replace(self, capabilities={each.name: each for each in capabilities})
            case GlobalRulesSet(rules=rules):
                return replace(self, rules=rules)
            case TemplateSet(name=name, definition=definition):
                return replace(self, templates={**self.templates, name: definition})
        return self

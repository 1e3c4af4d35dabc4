"""The parts that hold nothing from one entry to the next, so that all sources of a thread can share them."""

from typing import Final, final

from otelconv.core.dialects.shapes import Dialects
from otelconv.core.entries import EntryReader
from otelconv.core.redaction.redactor import Redactor
from otelconv.core.semantics.roles import Roles
from otelconv.core.semantics.subject import K8sObjectResolver
from otelconv.core.settings import Settings
from otelconv.core.traces.blocks import TraceBlock
from otelconv.core.traces.tracer import Tracer
from otelconv.core.wire.output import Output
from otelconv.core.wrappers.json import JsonWrappers


@final
class ParserContext:
    def __init__(self, settings: Settings) -> None:
        rules = settings.rules
        self.settings: Final = settings
        self.output: Final = Output(settings)
        self.redactor: Final = Redactor(settings.secrets)
        self.json_wrappers: Final = JsonWrappers(rules.keys)
        self.dialects: Final = Dialects(rules)
        self.reader: Final = EntryReader(rules, self.dialects, self.redactor)
        self.roles: Final = Roles(rules, self.reader.record)
        self.subject: Final = K8sObjectResolver(rules, self.reader.record, self.roles)
        self.block: Final = TraceBlock(rules.keys)
        self.tracer: Final = Tracer(settings, self.output, self.roles, self.subject)

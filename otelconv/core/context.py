"""The parts of the core that all sources of one thread share, because they hold nothing from one entry to the next."""

from typing import Final, final

from otelconv.core.dialects.table import Dialects
from otelconv.core.entries import EntryReader
from otelconv.core.envelopes.table import Envelopes
from otelconv.core.keys import KeyTable, KnownKeys
from otelconv.core.matcher import RecordMatcher
from otelconv.core.record import Field, Record
from otelconv.core.redaction.redactor import Redactor
from otelconv.core.selector import MappingSelector
from otelconv.core.semantics.roles import Roles
from otelconv.core.semantics.subject import K8sObjectResolver
from otelconv.core.settings import Settings
from otelconv.core.traces.blocks import TraceBlock
from otelconv.core.traces.lifecycle import LifecycleSelector
from otelconv.core.traces.tracer import Tracer
from otelconv.core.wire.output import Output


@final
class ParserContext:
    """One thread's key table, parsers and output, and the one record that they fill and encode."""

    def __init__(self, settings: Settings) -> None:
        self.settings: Final = settings
        self.keys: Final = KeyTable(settings.rules)
        self.record: Final = Record(self.keys, KnownKeys(self.keys))
        self.wrapper_record: Final = self.record.sibling()
        self.matcher: Final = RecordMatcher(settings.filter.conditions, settings.rules.whens, self.record)
        self.selector: Final = MappingSelector(settings.rules.whens, self.matcher)
        self.output: Final = Output(settings, self.record)
        self.redactor: Final = Redactor(settings.secrets)
        self.envelopes: Final = Envelopes(settings.rules.envelopes, Field(self.keys.unnamed), self.redactor.cleaned)
        self.dialects: Final = Dialects(settings.rules.formats, self.record)
        self.reader: Final = EntryReader(self.record, self.dialects, self.redactor)
        self.roles: Final = Roles(settings.rules, self.record)
        self.subject: Final = K8sObjectResolver(self.record, self.roles, settings.rules.subjects)
        self.block: Final = TraceBlock(self.record)
        self.lifecycle: Final = LifecycleSelector(self.record)
        self.tracer: Final = Tracer(settings, self.record, self.output, self.roles, self.subject, self.matcher)

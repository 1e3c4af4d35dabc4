"""Finds the Kubernetes object that an entry is about, and adds its namespace, name and kind to the record.

It takes the first of: the reconciled object, a field that names an object, a map of name and namespace, a request's
URL, an audit event's reference, a fixed form in the text, and the node.
"""

from typing import Final, final

from librt.strings import read_u64_le
from mypy_extensions import i64, u64

from otelconv.core import rules
from otelconv.core.keys import Key
from otelconv.core.record import LIST, MAP, NULL, TEXT, Field, Record
from otelconv.core.resource import Resource
from otelconv.core.rules import Rule, SubjectForm
from otelconv.core.scan import (
    HIGHS,
    SPACE,
    equals,
    find,
    find_either,
    is_digit,
    lanes_between,
    low_bytes,
    number,
    padded,
    skip_letters,
    starts_with,
    text_end,
)
from otelconv.core.semantics.events import EventReport
from otelconv.core.semantics.evidence import K8sEvidence
from otelconv.core.semantics.forms import SubjectForms
from otelconv.core.semantics.header import name_controller
from otelconv.core.semantics.roles import Roles

_SLASH: Final = 47
# A reference is a map with up to four members.
_MAX_REFERENCE_FIELDS: Final = 5
_MAX_NAMESPACE_BYTES: Final = 63
_MAX_OBJECT_NAME_BYTES: Final = 512


def _is_namespace(buf: bytes, at: i64, end: i64) -> bool:
    """Tell whether the text is a DNS label, as a namespace's name must be."""
    return end - at <= _MAX_NAMESPACE_BYTES and _is_dns_name(buf, at, end, ord("-"))


def _is_dns_name(buf: bytes, at: i64, end: i64, last_mark: u64) -> bool:
    """Tell whether the text has only small letters, digits, and the characters from `-` to `last_mark`."""
    if at == end or buf[at] == ord("-") or buf[end - 1] == ord("-"):
        return False
    while at < end:
        word = read_u64_le(buf, at)
        allowed = lanes_between(word, ord("a"), ord("z")) | lanes_between(word, ord("0"), ord("9"))
        if ~(allowed | lanes_between(word, ord("-"), last_mark)) & HIGHS & low_bytes(end - at):
            return False
        at += 8
    return True


def _set_from_group(field: Field, text: str) -> None:
    buf = padded(text.encode())
    field.set_text(buf, 0, text_end(buf))
    if not text:
        field.kind = NULL


@final
class K8sObjectResolver:
    """Finds a record's object. The fields for its namespace, name and kind are NULL until each is found."""

    def __init__(self, record: Record, roles: Roles, forms: tuple[SubjectForm, ...]) -> None:
        self.api_resource = b""  # The request was for this resource, such as `pods`.
        self._record: Final = record
        self._roles: Final = roles
        self._evidence: Final = K8sEvidence(record, roles)
        self._forms: Final = SubjectForms(forms, record)
        self._event: Final = EventReport(record)
        self._api_version: Final = record.keys.declare(b"apiVersion")
        self._object_uid: Final = record.keys.declare(b"objectUID")
        self._is_evident = False  # The value that names the object has a form that only Kubernetes uses.
        self._keys: Final = record.keys
        self._names: Final = record.names
        self._namespace: Final = Field(record.keys.unnamed)
        self._name: Final = Field(record.keys.unnamed)
        self._kind: Final = Field(record.keys.unnamed)

    def describe(self, writer: Resource) -> None:
        roles = self._roles
        self._namespace.kind = self._name.kind = self._kind.kind = NULL
        self.api_resource = b""
        self._is_evident = False
        name_controller(self._record, roles)
        name_moves = self._find_reconciled()
        if self._name.kind == NULL and roles.has(rules.OBJECT):
            self._read_object(roles.index(rules.OBJECT), roles.rule(rules.OBJECT), writer)
        if self._name.kind == NULL and self._record.has_maps:
            self._find_map()
        # A proxy's access log has any application's paths, which can look like the API's.
        if roles.has(rules.URL) and (not self._record.dialect.is_loose or roles.has(rules.AUDIT_ID)):
            self._read_url(roles.field(rules.URL))
        if self._name.kind == NULL and roles.has(rules.OBJECT_REFERENCE):
            self._read_audit_reference(roles.index(rules.OBJECT_REFERENCE))
        if self._name.kind == NULL and self._kind.kind == NULL:
            if not self._read_form(writer) and roles.has(rules.NODE):
                self._read_reference(roles.index(rules.NODE), roles.rule(rules.NODE))
        if self._is_evident or self._evidence.in_form() or self._has_other_evidence(writer):
            self._add(name_moves)

    def describe_by_form(self, writer: Resource) -> None:
        """Do the same for an entry that has no field with a role in naming an object."""
        if self._read_form(writer):
            self._add(False)

    def _read_form(self, writer: Resource) -> bool:
        match = self._forms.match()
        if match is None:
            return False
        groups = match.groups
        _set_from_group(self._namespace, match.namespace)
        if match.is_ambiguous and not (self._evidence.in_form() or self._evidence.in_words(writer, self._namespace)):
            self._namespace.kind = NULL
            return False
        _set_from_group(self._name, groups["name"])
        _set_from_group(self._kind, match.kind)
        resource = padded(groups.get("resource", "").encode())
        self._set_kind_of(self._keys.known(resource, 0, text_end(resource)))
        self._event.add_from_form(groups)
        self._is_evident = True
        return True

    def _read_object(self, index: i64, rule: Rule, writer: Resource) -> None:
        record = self._record
        if len(rule.kind) == 0:
            self._read_object_of_any_kind(index, rule, writer)
            return
        # The kubelet lists the pods of an update, and mostly there is just one.
        if record.fields[index].kind == LIST:
            if record.fields[index].after == index + 1 or record.fields[index + 1].after != record.fields[index].after:
                return
            index += 1
        self._read_reference(index, rule)
        name = self._name
        if self._namespace.kind == TEXT and not self._is_evident and not self._evidence.in_form():
            self._is_evident = _is_dns_name(name.buf, name.start, name.end, ord(".")) and (
                rule.namespace_shows_kubernetes or self._evidence.spells_kind(rule.kind[: text_end(rule.kind)])
            )

    def _read_object_of_any_kind(self, index: i64, rule: Rule, writer: Resource) -> None:
        """Read a key such as `object`. It is also used for files, so even in klog it is no proof of an object."""
        record = self._record
        kind = record.field_of(self._names.kind_member)
        is_typed = kind is not None and (record.holds(self._api_version) or record.holds(self._object_uid))
        is_event = self._event.is_in_fields() and (is_typed or record.fields[index].kind == MAP)
        self._read_reference(index, rule, is_typed or is_event)
        name = self._name
        if name.kind == NULL:
            return
        if is_event:
            self._event.add_from_fields(index)
        if is_typed and kind is not None and kind.has_text():
            self._kind.set_text(kind.buf, kind.start, kind.end)
        if is_typed or is_event:
            self._is_evident = True
        elif not self._is_evident and not rule.shows_kubernetes and not rule.namespace_shows_kubernetes:
            if not _is_dns_name(name.buf, name.start, name.end, ord("-")) or not self._has_other_evidence(writer):
                self._namespace.kind = name.kind = NULL
        elif rule.namespace_shows_kubernetes and self._namespace.kind == TEXT:
            self._is_evident = True

    def _has_other_evidence(self, writer: Resource) -> bool:
        roles = self._roles
        stated = roles.text(rules.NAMESPACE)
        if self._namespace.kind == NULL:
            is_named = stated is not None or self._name.kind == TEXT or self._kind.kind == TEXT
            return is_named and self._evidence.in_words(writer, stated)
        if roles.has(rules.CONTROLLER) or (stated is not None and stated.equals(self._namespace)):
            return True
        return self._evidence.in_words(writer, self._namespace)

    def _add(self, name_moves: bool) -> None:
        record = self._record
        roles = self._roles
        names = self._names
        stated = roles.text(rules.NAMESPACE)
        if stated is not None and (self._namespace.kind == NULL or name_moves or stated.equals(self._namespace)):
            if _is_namespace(stated.buf, stated.start, stated.end):
                record.move_text(roles.index(rules.NAMESPACE), names.namespace)
        if name_moves:
            record.move_text(roles.index(rules.NAME), names.object_name)
        self._add_missing(names.namespace, self._namespace)
        self._add_missing(names.object_name, self._name)
        self._add_missing(names.object_kind, self._kind)

    def _add_missing(self, key: Key, value: Field) -> None:
        if value.kind == TEXT and not self._record.holds(key):
            self._record.add(key, TEXT, value.buf, value.start, value.end)

    def _find_reconciled(self) -> bool:
        """Find a reconcile's object. Return whether the `name` field is the object's name."""
        roles = self._roles
        if not roles.has(rules.RECONCILE_ROLES):
            return False
        name = roles.text(rules.NAME)
        if name is not None:
            self._name.set_text(name.buf, name.start, name.end)
        elif roles.has(rules.RECONCILE_REQUEST):
            self._read_reference(roles.index(rules.RECONCILE_REQUEST), roles.rule(rules.RECONCILE_REQUEST))
            # controller-runtime prints a request for an object without a namespace as `/name`.
            self._is_evident = self._is_evident or (self._name.kind == TEXT and roles.has(rules.CONTROLLER))
        kind = roles.text(rules.CONTROLLER_KIND)
        if kind is not None and self._name.kind == TEXT:
            self._kind.set_text(kind.buf, kind.start, kind.end)
        return name is not None

    def _read_reference(self, index: i64, rule: Rule, may_lack_namespace: bool = False) -> None:
        field = self._record.fields[index]
        is_text = field.has_text() or (rule.takes_numbers and field.is_printed_number())
        if field.kind == MAP:
            self._read_map(index, rule.bare or may_lack_namespace)
        elif is_text and field.end - field.start <= _MAX_OBJECT_NAME_BYTES:
            buf = field.buf
            start = field.start
            end = field.end
            # Up to Kubernetes 1.26, klog prints a list without quotes, so it has been read as one text.
            if buf[start] == ord("[") and buf[end - 1] == ord("]"):
                start += 1
                end -= 1
            slash = find(buf, start, end, _SLASH)
            name = slash + 1 if slash < end else start
            if name == end or find_either(buf, name, end, SPACE, _SLASH) < end:
                return
            if slash < end and slash > start:
                is_fraction = is_digit(buf[start]) and number(buf, start, slash) >= 0 and number(buf, name, end) >= 0
                if is_fraction or not _is_namespace(buf, start, slash):
                    return
                self._namespace.set_text(buf, start, slash)
            elif slash == end and not rule.bare and not may_lack_namespace:
                return
            self._name.set_text(buf, name, end)
        if self._name.kind == TEXT and len(rule.kind):
            self._kind.set_text(rule.kind, 0, text_end(rule.kind))

    def _find_map(self) -> None:
        record = self._record
        index: i64 = 0
        while index < record.count:
            field = record.fields[index]
            if (
                field.kind == MAP
                and not field.dropped
                and field.after - index <= _MAX_REFERENCE_FIELDS
                and self._read_map(index, False)
            ):
                # controller-runtime logs the object under its kind.
                key = field.key
                if (
                    self._kind.kind == NULL
                    and key.text[0] <= ord("Z")
                    and skip_letters(key.text, 0, key.size) == key.size
                ):
                    if key.name != b"Request" and key.name != b"NamespacedName":
                        self._kind.set_text(key.text, 0, key.size)
                return
            index = field.after

    def _read_map(self, index: i64, may_lack_namespace: bool) -> bool:
        record = self._record
        names = self._names
        name = record.member(index, names.name_member)
        namespace = record.member(index, names.namespace_member)
        if name is None or not name.has_text() or record.member(index, names.resource_member) is not None:
            return False
        if (
            namespace is not None
            and namespace.kind == TEXT
            and _is_namespace(namespace.buf, namespace.start, namespace.end)
        ):
            self._namespace.set_text(namespace.buf, namespace.start, namespace.end)
        elif not may_lack_namespace:
            return False
        self._name.set_text(name.buf, name.start, name.end)
        kind = record.member(index, names.kind_member)
        if kind is not None and kind.has_text():
            self._kind.set_text(kind.buf, kind.start, kind.end)
        # Kubernetes logs a reference as a map of just these two members, or with its kind.
        if self._namespace.kind == TEXT and (kind is not None or record.fields[index].after == index + 3):
            self._is_evident = True
        return True

    def _read_url(self, url: Field) -> None:
        """Read `/api/v1[/watch][/namespaces/NS]/RESOURCE[/NAME]`, or the same under `/apis/GROUP/VERSION`."""
        buf = url.buf
        end = find(buf, url.start, url.end, ord("?"))
        has_group = starts_with(buf, url.start, end, b"/apis/")
        if has_group:
            at = find(buf, url.start + len(b"/apis/"), end, _SLASH) + 1
        elif starts_with(buf, url.start, end, b"/api/"):
            at = url.start + len(b"/api/")
        else:
            return
        at = find(buf, at, end, _SLASH) + 1
        if starts_with(buf, at, end, b"watch/"):
            at += len(b"watch/")
        namespace = namespace_end = at
        if starts_with(buf, at, end, b"namespaces/"):
            namespace = at + len(b"namespaces/")
            namespace_end = find(buf, namespace, end, _SLASH)
            rest = namespace_end + 1
            if rest < end and not equals(buf, rest, end, b"status") and not equals(buf, rest, end, b"finalize"):
                at = rest
        if at >= end:
            return
        resource_end = find(buf, at, end, _SLASH)
        resource = self._keys.intern(buf, at, resource_end)
        self.api_resource = resource.name
        # Many applications serve `/api/v1` too, but Kubernetes has a fixed set of resources there.
        if self._name.kind == NULL and (has_group or resource.meaning.resource_kind):
            if _is_namespace(buf, namespace, namespace_end):
                self._namespace.set_text(buf, namespace, namespace_end)
                self._is_evident = True
            self._set_kind_of(resource)
            if resource_end + 1 < end:
                self._name.set_text(buf, resource_end + 1, find(buf, resource_end + 1, end, _SLASH))

    def _read_audit_reference(self, index: i64) -> None:
        record = self._record
        namespace = record.member(index, self._names.namespace_member)
        name = record.member(index, self._names.name_member)
        resource = record.member(index, self._names.resource_member)
        if (
            namespace is not None
            and namespace.kind == TEXT
            and _is_namespace(namespace.buf, namespace.start, namespace.end)
        ):
            self._namespace.set_text(namespace.buf, namespace.start, namespace.end)
        if name is not None and name.has_text():
            self._name.set_text(name.buf, name.start, name.end)
        if resource is not None and resource.has_text():
            self._set_kind_of(self._keys.known(resource.buf, resource.start, resource.end))

    def _set_kind_of(self, resource: Key) -> None:
        if len(resource.meaning.resource_kind):
            self._kind.set_text(resource.meaning.resource_kind, 0, text_end(resource.meaning.resource_kind))

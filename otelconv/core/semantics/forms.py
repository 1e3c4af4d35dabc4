"""Matches the mappings' `subjects`: the fixed forms in which a message or a field's text names an object.

Most entries that name no object in a field come here, so a regular expression runs only after the prefilter.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64, u64

from otelconv.core.dialects.prefilter import Prefilter
from otelconv.core.record import TEXT, Field, Record
from otelconv.core.rules import HAS_FORM_KEY, SubjectForm
from otelconv.core.scan import find, skip_word, word_start

# Further into a text, an object is more often part of a quoted error than the entry's subject.
_SEARCHED_BYTES: Final = 512
_MAX_FORM_BYTES: Final = 1024


@final
class FormMatch:
    """The named groups of a form that a text has. A group that took no part is empty."""

    def __init__(self, form: SubjectForm, groups: dict[str, str]) -> None:
        self.groups: Final = groups
        self.namespace: Final = groups.get("namespace", "")
        self.kind: Final = groups.get("kind", form.kind)
        self.is_ambiguous: Final = form.is_ambiguous


@final
class _Forms:
    """The forms that are tried at the same places: the start of one text, or each word in it that has a character."""

    def __init__(self, record: Record, forms: list[SubjectForm]) -> None:
        self.key: Final = record.keys.declare(forms[0].key)
        self._forms: Final = forms
        self._character: Final[i64] = ord(forms[0].word_with or "\0")
        self._prefilter: Final = Prefilter([form.pattern for form in forms])

    def match(self, text: Field) -> FormMatch | None:
        if text.kind != TEXT or text.end - text.start < self._prefilter.shortest:
            return None
        if self._character:
            return self._search(text)
        return self._match_at(text, text.start) if self._prefilter.may_match(text.buf, text.start, text.end) else None

    def _search(self, text: Field) -> FormMatch | None:
        """Return the object that the words name. If they name several, none of them is the subject."""
        buf = text.buf
        end = min(text.end, text.start + _SEARCHED_BYTES)
        found: FormMatch | None = None
        at = find(buf, text.start, end, u64(self._character))
        while at < end:
            start = word_start(buf, text.start, at)
            match = self._match_at(text, start) if self._prefilter.may_match(buf, start, text.end) else None
            if match is not None:
                if found is None:
                    found = match
                elif found.groups["name"] != match.groups["name"] or found.namespace != match.namespace:
                    return None
            at = find(buf, skip_word(buf, at + 1, end), end, u64(self._character))
        return found

    def _match_at(self, text: Field, start: i64) -> FormMatch | None:
        characters = text.buf[start : min(text.end, start + _MAX_FORM_BYTES)].decode("utf-8", "replace")
        for form in self._forms:
            match = form.pattern.match(characters)
            if match is not None and match["name"]:
                return FormMatch(form, match.groupdict(""))
        return None


@final
class SubjectForms:
    """All forms of a run. A later mapping's form is tried before an earlier one's."""

    def __init__(self, forms: tuple[SubjectForm, ...], record: Record) -> None:
        places: dict[tuple[str, bytes], list[SubjectForm]] = {}
        for form in forms:
            places.setdefault((form.word_with, form.key), []).append(form)
        self._record: Final = record
        self._in_body: Final = vec[_Forms]([_Forms(record, places[place]) for place in sorted(places) if not place[1]])
        self._in_fields: Final = [_Forms(record, places[place]) for place in sorted(places) if place[1]]

    def match(self) -> FormMatch | None:
        record = self._record
        for forms in self._in_body:
            found = forms.match(record.body)
            if found is not None:
                return found
        if record.conditions & HAS_FORM_KEY:
            for forms in self._in_fields:
                field = record.field_of(forms.key)
                found = None if field is None else forms.match(field)
                if found is not None:
                    return found
        return None

"""Masks secrets and repairs UTF-8. Each line passes here once, before anything reads or stores it.

A search for keywords and a quick test of what surrounds each one rule out nearly all lines. Only the remaining
candidates are given to the rules' patterns, and to the modules that know names, URLs, Secrets and YAML.
"""

import re
from functools import lru_cache
from typing import Final, final

from mypy_extensions import i64

from otelconv.core import scan
from otelconv.core.lines import Line, LogStream, SourceFile, lone_stream
from otelconv.core.redaction import blocks, indented, names, objects, urls
from otelconv.core.redaction.keywords import KEYWORD_BITS, KEYWORD_MASK, KeywordSearch
from otelconv.core.redaction.rules import SecretRule
from otelconv.core.redaction.text import MASK, Text
from otelconv.core.scan import NEWLINE, character_start, is_utf8, is_word, padded, repaired_utf8, searchable, word_start

# An over-long line is never cut inside a secret of up to this size.
_MAX_SECRET_BYTES: Final = 1 << 14
# A secret can start this far before its keyword.
_KEYWORD_LEAD_BYTES: Final = 256

# `LogStream.open_secret` says what the stream's next line may go on with. It is -1 for nothing, the index of a block
# below _AFTER_TOKEN, and above that _AFTER_TOKEN plus the state of `indented.Rows`.
_AFTER_TOKEN: Final = 1 << 16

# These keywords lead to the secrets that code finds and no mapping describes. The constants below are their indexes.
_OWN_KEYWORDS: Final = [b"@", b"secret", b"ngdata", b"data:", b'"data']
_URL: Final = 0
_OBJECT: Final = 1
_STRING_DATA: Final = 2
_DATA: Final = 3
_QUOTED_DATA: Final = 4
# A secret can stand before the keyword that reveals it: in a URL, in a MySQL address, or before a variable's name.
_BEFORE_ITS_KEYWORD: Final = re.compile(rb':\\*+/\\*+/|\bvalue\\*+"|(?<![^\s"])[A-Za-z_][\w.-]*+:[^\s"]*+$')
_shared_search: Final = lru_cache(maxsize=8)(KeywordSearch)  # Its table is too large to build for each redactor.


@final
class Redactor:
    """Applies the secret rules to lines and values. Without rules, it only repairs UTF-8."""

    def __init__(self, secrets: list[SecretRule]) -> None:
        own = _OWN_KEYWORDS if secrets else []
        self.is_on: Final = bool(secrets)
        # A name is tried against all rules, so a keyword that several rules for names share is needed once.
        pairs = [(keyword, secret) for secret in secrets if secret.name is None for keyword in secret.keywords]
        by_name = {keyword: secret for secret in secrets if secret.name is not None for keyword in secret.keywords}
        pairs += by_name.items()
        self._keywords: Final[KeywordSearch] = _shared_search((*own, *[keyword for keyword, _ in pairs]))
        self._rules: Final = [secret for _, secret in pairs]  # The order is that of the keywords after _OWN_KEYWORDS.
        self._blocks: Final = [secret for secret in secrets if secret.until is not None]
        self._names: Final = names.SecretNames(secrets)
        self._no_stream: Final = lone_stream()
        self._no_file: Final = SourceFile("")

    def clean(self, line: Line) -> i64:
        """Mask and repair the line in place, and return the number of secrets masked."""
        if line.is_clean and line.stream.open_secret < 0:
            return 0
        if not is_utf8(line.buf, line.start, line.end):
            line.replace(repaired_utf8(line.text()))
        if not self.is_on:
            line.stream.open_secret = -1
            return 0
        return self._mask(line)

    def cleaned(self, text: bytes, stream: LogStream | None = None) -> bytes:
        """Return the masked form of a stream's next line, or of a text that stands alone."""
        self._no_stream.open_secret = -1
        line = Line(padded(text), 0, len(text), stream or self._no_stream, self._no_file, 0)
        self.clean(line)
        return line.text()

    def cleaned_value(self, name: bytes, value: bytes) -> bytes:
        """Return the masked form of the whole value of a key, flag or variable."""
        secret = self._names.rule_for(name)
        start = i64(-1) if secret is None else names.secret_part(secret, value)
        return self.cleaned(value) if start < 0 else value[:start] + MASK

    def secrets_in(self, text: bytes) -> Text:
        """Return a text that stands alone, with the secrets marked that it shows on one line."""
        found = Text(text)
        self._find(found, self._no_stream)
        return found

    def expect_rest_of_token(self, stream: LogStream) -> None:
        """Note that the stream's last line ends in a token, which the next line may go on with."""
        if stream.open_secret < 0:
            stream.open_secret = _AFTER_TOKEN

    def is_secret_name(self, name: bytes) -> bool:
        return self._names.rule_for(name) is not None

    def is_in_block(self, stream: LogStream) -> bool:
        return stream.open_secret >= 0 and stream.open_secret < _AFTER_TOKEN

    def block_named_in(self, buf: bytes, characters: str, end: i64) -> i64:
        """Return the index, as in `LogStream.open_secret`, of a block whose keyword is in the text, or -1."""
        for match in self._keywords.matches(buf, characters, end):
            index = (match & KEYWORD_MASK) - len(_OWN_KEYWORDS)
            if index >= 0 and self._rules[index].until is not None:
                return self._blocks.index(self._rules[index])
        return -1

    def suspects(self, text: bytes) -> bool:
        """Whether the text, which may be protobuf, can hold a secret."""
        buf = padded(text)
        return bool(self._candidates(buf, searchable(buf), len(text), True))

    def harmless_length(self, start_of_line: bytes) -> i64:
        """Return how much of an unfinished line holds no part of a secret, however the line goes on."""
        buf = padded(start_of_line)
        length = i64(len(start_of_line))
        if self.is_on:
            for match in self._keywords.matches(buf, searchable(buf), length)[:1]:
                length = word_start(buf, 0, match >> KEYWORD_BITS)
            if early := _BEFORE_ITS_KEYWORD.search(start_of_line, 0, length):
                length = early.start()
        return length

    def keyword_offsets(self, buf: bytes, characters: str, end: i64) -> list[int]:
        """Return `end` and then, from last to first, the offsets at which lines or protobuf may hold a secret."""
        # A request starts with a newline, which is its first tag, and has the second tag before its first record.
        is_request = buf[0] == NEWLINE and characters.find("\x12", 0, end) >= 0
        offsets = self._candidates(buf, characters, end, is_request)
        return [int(end), *offsets[::-1]]

    def _candidates(self, buf: bytes, characters: str, end: i64, is_protobuf: bool) -> list[int]:
        offsets = [
            int(match >> KEYWORD_BITS)
            for match in self._keywords.unordered_matches(buf, characters, end)
            if self._is_candidate(buf, match >> KEYWORD_BITS, end, match & KEYWORD_MASK, is_protobuf)
        ]
        return sorted(offsets)

    def safe_cut(self, text: bytes) -> i64:
        """Return a position near the end of `text` that lies inside no character and no secret."""
        floor = i64(len(text)) - _MAX_SECRET_BYTES
        window = padded(text[floor:])
        offsets = self.keyword_offsets(window, searchable(window), _MAX_SECRET_BYTES)
        cut = floor + i64(offsets[-1]) - _KEYWORD_LEAD_BYTES
        return character_start(text, 0, word_start(text, cut - _MAX_SECRET_BYTES, cut))

    def _is_candidate(self, buf: bytes, at: i64, end: i64, keyword: i64, is_protobuf: bool) -> bool:
        """Test quickly whether the keyword at `at` can belong to a secret. In protobuf, any byte may adjoin a text."""
        if keyword == _URL:
            return urls.password_start(buf, at, end) >= 0
        if keyword == _OBJECT:
            return objects.names_a_secret(buf, at, end) or (is_protobuf and at > 1 and buf[at - 2] == NEWLINE)
        if keyword == _STRING_DATA:
            # The keyword is only the end of `stringData`, because the search would stop at every `string`.
            return scan.ends_with(buf, 0, at, b"stri") or scan.ends_with(buf, 0, at, b"Stri")
        if keyword == _QUOTED_DATA and objects.opens_request_body(buf, at):
            return True
        if keyword == _DATA or keyword == _QUOTED_DATA:
            is_last = is_protobuf and keyword == _DATA and (at == 0 or not is_word(buf[at - 1]))
            return is_last or indented.is_data_key(buf, at + i64(keyword == _QUOTED_DATA), end)
        secret = self._rules[keyword - len(_OWN_KEYWORDS)]
        if secret.name is None or is_protobuf:
            return True
        stop = names.name_end(buf, at + 1, end)
        if buf[stop] == ord("/"):
            return False
        start = names.name_start(buf, at)
        return names.may_have_value(buf, start, stop, end) and self._rule_at(buf, start, stop) is not None

    def _rule_at(self, buf: bytes, start: i64, stop: i64) -> SecretRule | None:
        """A query parameter's name is looked up with a `?` before it."""
        is_parameter = start > 0 and (buf[start - 1] == ord("?") or buf[start - 1] == ord("&"))
        return self._names.rule_for(b"?" + buf[start:stop] if is_parameter else buf[start:stop])

    def _mask(self, line: Line) -> i64:
        """Mask the secrets of the line and what an earlier line left open, and note what this one leaves open."""
        original = line.text()
        text = Text(original)
        stream = line.stream
        before = stream.open_secret
        stream.open_secret = -1
        has_rows = self._find(text, stream)
        if before == _AFTER_TOKEN:
            text.hide_rest(0)
        if has_rows or before > _AFTER_TOKEN:
            rows = indented.Rows(self._names, text, max(before - _AFTER_TOKEN, 0))
            rows.read_lines()
            if rows.state():
                stream.open_secret = _AFTER_TOKEN + rows.state() if stream.open_secret < 0 else stream.open_secret
            if has_rows:
                rows.read_escaped()
        masked = text.masked()
        if before >= 0 and before < _AFTER_TOKEN and self._blocks:
            # Version 1 of the state folder counted all secrets, so its index of the private key is past the blocks.
            block = before if before < len(self._blocks) else i64(0)
            masked, still_open = blocks.mask_block_line(masked, self._blocks[block].until)
            if still_open and not self.is_in_block(stream):
                stream.open_secret = block
        elif text.ends_in_secret:
            # A line is masked again without its colours and odd spaces, but only if it leaves nothing open.
            if b"\x1b" not in original and scan.NO_BREAK_SPACE not in original:
                self.expect_rest_of_token(stream)
        if masked != original:
            # A mapping's pattern may have ended inside a character.
            line.replace(repaired_utf8(masked))
        return text.count

    def _find(self, text: Text, stream: LogStream) -> bool:
        """Hide the secrets that the line itself shows, and return whether a YAML value may follow on another row."""
        buf = text.buf
        end = text.end
        tried: list[SecretRule] = []
        has_rows = has_object = has_body = False
        hidden_until: i64 = 0
        for match in self._keywords.matches(buf, searchable(buf), end):
            at: i64 = match >> KEYWORD_BITS
            keyword: i64 = match & KEYWORD_MASK
            if not self._is_candidate(buf, at, end, keyword, False):
                continue
            if keyword == _URL:
                text.hide(urls.password_start(buf, at, end), at)
            elif keyword < len(_OWN_KEYWORDS):
                has_object = has_object or keyword <= _STRING_DATA
                has_body = has_body or keyword == _QUOTED_DATA
                stop = names.name_end(buf, at + 1, end)
                has_rows = has_rows or indented.ends_row(buf, stop, end) or indented.opens_go_map(buf, stop, end)
                has_rows = has_rows or objects.is_diffed_file(buf, at)
            elif (secret := self._rules[keyword - len(_OWN_KEYWORDS)]).name is None:
                if secret not in tried:
                    tried.append(secret)
                    self._hide_matches(text, secret, stream)
            elif at >= hidden_until:
                stop = names.name_end(buf, at + 1, end)
                start = names.name_start(buf, at)
                if rule := self._rule_at(buf, start, stop):
                    hidden_until = max(stop, names.hide_value_of(text, rule, start, stop))
                    has_rows = has_rows or (hidden_until == stop and indented.ends_row(buf, stop, end))
        if has_object or has_body:
            objects.hide_data(text, not has_object)
        return has_rows

    def _hide_matches(self, text: Text, secret: SecretRule, stream: LogStream) -> None:
        """Hide each match of the rule's pattern or, if the pattern opens a block, the base64 after it."""
        assert secret.pattern is not None
        pattern = secret.pattern.get()
        buf = text.printed
        end = 0
        for match in pattern.finditer(buf, 0, text.end):
            if match.start() < end and secret.until is not None:
                continue
            start, end = match.span("secret" if "secret" in pattern.groupindex else 0)
            if secret.until is not None and start < end:
                start = end
                end = blocks.BLOCK_TEXT.end_of(buf, start, text.end)
                is_closed = secret.until.get().match(buf, end, text.end)
                stream.open_secret = -1 if is_closed else self._blocks.index(secret)
                if not is_closed and not blocks.BASE64_RUN.get().search(buf, start, end):
                    end = start
                    text.count += 1
            text.hide(start, end)

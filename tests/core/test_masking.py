import json
from base64 import b64encode, urlsafe_b64encode
from random import Random

import pytest

from otelconv.core.limits import MAX_HELD_BYTES, SPLIT_BYTES
from tests.core.invariants import check_output
from tests.core.rig import CONSOLE, KLOG, convert, lines, one, zap
from tests.core.samples import (
    ETCD_TRACE,
    KEY_LINES,
    PRIVATE_KEY,
    TOKEN,
    TOKEN_SIGNATURE,
    TRACE_BLOCK,
    WRAPPERS,
    wrapped,
)

OPAQUE = "k7Qm2xVt9LpZ4rWc8NbY"
ENCODED_KEY = b64encode(PRIVATE_KEY.encode()).decode()
# Each secret, and the parts of it that must not be seen.
SECRETS = {
    "jwt": (TOKEN, [TOKEN_SIGNATURE]),
    "bearer": (f"Authorization: Bearer {OPAQUE}", [OPAQUE]),
    "key": (PRIVATE_KEY, KEY_LINES),
    "key in base64": (ENCODED_KEY, [ENCODED_KEY[60:90]]),
}
PLACES = {
    "plain line": lambda secret: secret,
    "free text": lambda secret: f"{KLOG}got {secret} back",
    "klog value": lambda secret: f'{KLOG}"m" value={json.dumps(secret)}',
    "klog block": lambda secret: f'{KLOG}"m" value=<\n\t' + secret.replace("\n", "\n\t") + "\n >",
    "line by line": lambda secret: "\n".join(KLOG + line for line in secret.split("\n")),
    "json message": lambda secret: zap(msg=secret),
    "json key": lambda secret: zap(**{secret: 1}),
    "json nested": lambda secret: zap(a=[{"b": secret}]),
    "json in a string": lambda secret: zap(a=json.dumps({"b": "line\n" + secret})),
    "logger": lambda secret: zap(logger=secret),
    "console": lambda secret: f"{CONSOLE}m\t{json.dumps({'a': secret})}",
    "logfmt": lambda secret: f"level=info msg={json.dumps(secret)}",
    "damaged": lambda secret: zap(a=secret)[:-2],
    "panic": lambda secret: f"panic: {secret}",
    "trace field": lambda secret: KLOG + TRACE_BLOCK.replace("Unavailable", secret),
    "reconcile error": lambda secret: zap(level="error", reconcileID="a", error=secret),
    "etcd span": lambda secret: ETCD_TRACE.replace("/registry/pods", json.dumps(secret)[1:-1]),
}


def leaks(text, parts, **options):
    result = convert(text, original=True, **options)
    check_output(result)
    assert result.counts.masked
    return [part for part in parts if any(part.encode() in batch.body for batch in result.batches)]


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("kind", SECRETS)
def test_no_secret_survives_in_any_place_or_wrapper(kind, place):
    secret, parts = SECRETS[kind]
    text = PLACES[place](secret)
    assert leaks(text, parts) == []
    assert [wrapper for wrapper in WRAPPERS if leaks(wrapped(wrapper, text), parts)] == []


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"token={TOKEN}&next=1", "token=[REDACTED]&next=1"),
        (f"/login?id_token%3D{TOKEN}", "/login?id_token%3D[REDACTED]"),
        (f"one {TOKEN}, two {TOKEN}", "one [REDACTED], two [REDACTED]"),
        (f"cut {TOKEN[:30]}", "cut [REDACTED]"),
        (f"authorization: bearer {OPAQUE}", "authorization: bearer [REDACTED]"),
        (f"map[Authorization:[Bearer {OPAQUE}]]", "map[Authorization:[Bearer [REDACTED]]]"),
        (f'BearerToken:"{OPAQUE}"', 'BearerToken:"[REDACTED]"'),
        (f"cookie session_{TOKEN}", "cookie session_[REDACTED]"),
        (f"Bearer {TOKEN}", "Bearer [REDACTED]"),
        (f"got \x1b[1m{TOKEN}\x1b[0m", "got \x1b[1m[REDACTED]\x1b[0m"),
    ],
)
def test_only_the_secret_is_masked_and_counted(text, masked):
    result = convert(KLOG + text)
    assert (result.messages, result.counts.masked) == ([masked], masked.count("[REDACTED]"))


@pytest.mark.parametrize(
    "text",
    [
        "invalid bearer token, bearer authentication failed",
        "Authorization: Bearer <masked>",
        "continue=eyJ2IjoibWV0YS5rOHMuaW8vdjEifQ",
        "monkeyJumps.over.walls",
        PRIVATE_KEY.replace("EC PRIVATE KEY", "CERTIFICATE"),
    ],
)
def test_lookalikes_are_left_alone(text):
    result = convert(KLOG + text)
    assert (result.messages, result.counts.masked) == ([text], 0)


def test_a_key_that_never_ends_does_not_mask_the_rest_of_the_log():
    text = lines(KLOG + PRIVATE_KEY.rpartition("\n")[0], KLOG + "next", KLOG + "a" * 50)
    assert convert(text).messages[1:] == ["next", "a" * 50]


def test_secrets_are_kept_on_request():
    assert one(KLOG + TOKEN + "\n" + PRIVATE_KEY, redact=False).body == TOKEN + "\n" + PRIVATE_KEY


@pytest.mark.parametrize("kind", ["jwt", "bearer"])
def test_a_secret_in_a_line_wrapped_at_any_column(kind):
    secret, (part,) = SECRETS[kind]
    line = zap(value=secret)
    start = line.index(secret)
    columns = range(start, start + len(secret))
    assert [column - start for column in columns if leaks(f"{line[:column]}\n{line[column:]}", [part[-8:]])] == []


PHRASE = "correct horse battery"
# A service account's token has a header that is wider than a terminal.
LONG_TOKEN = ".".join(
    urlsafe_b64encode(part).decode().rstrip("=")
    for part in [b'{"alg":"RS256","kid":"%b"}' % (OPAQUE.encode() * 2), b'{"sub":"till"}' * 9, Random(1).randbytes(256)]
)


def shown_parts(text, secret):
    return leaks(text, [secret[at : at + 8] for at in range(len(secret) - 7)], cuts=range(0, len(text), 50))


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        (f"{KLOG}ran x password={OPAQUE} again", OPAQUE),
        (f"{KLOG}ran x --token {OPAQUE} again", OPAQUE),
        (f'{KLOG}ran x password="{PHRASE}" again', PHRASE),
        (f"{KLOG}sent Authorization: Bearer {OPAQUE} again", OPAQUE),
        (f"{KLOG}cloning with ghp_{OPAQUE}{OPAQUE[:16]} again", OPAQUE),
        (f"{KLOG}dial postgres://till:{OPAQUE}@db/sales again", OPAQUE),
        (f'{KLOG}"m" a="b" token="{OPAQUE}" z="y"', OPAQUE),
        (f'{KLOG}"m" a=1 password="{PHRASE}" z="y"', PHRASE),
        (f"level=info msg=m caller=till/open.go:12 a=1 password={OPAQUE} z=y", OPAQUE),
    ],
)
def test_a_secret_that_neither_half_of_a_wrapped_line_shows(line, secret):
    columns = range(len(KLOG), len(line))
    assert [column for column in columns if shown_parts(f"{line[:column]}\n{line[column:]}\n", secret)] == []


@pytest.mark.parametrize("header", [KLOG, ""])
def test_a_long_token_in_free_text_that_is_wrapped_from_any_column(header):
    for padding in range(80):
        line = f"{header}got {'.' * padding} {LONG_TOKEN} back"
        text = lines(*[line[at : at + 80] for at in range(0, len(line), 80)])
        assert shown_parts(text, LONG_TOKEN[-340:-24]) == [], padding


@pytest.mark.parametrize(
    "text",
    [
        "cannot read token:\nopen /run/token: no such file",
        "Enter password:\nStarting up",
        "retrying with token=\n2 attempts left",
        'unset password="\nand more',
    ],
)
def test_lines_that_only_look_like_a_wrapped_secret_stay(text):
    result = convert(KLOG + text)
    assert (result.messages, result.counts.masked) == ([text], 0)


@pytest.mark.parametrize("boundary", [SPLIT_BYTES, MAX_HELD_BYTES - 64, MAX_HELD_BYTES])
def test_a_secret_across_a_cut_in_a_long_line(boundary):
    secrets = " ".join(secret.replace("\n", "\\n") for secret, _ in SECRETS.values())
    text = "." * (boundary - 30) + f" {secrets} " + "." * (MAX_HELD_BYTES + 1000 - boundary)
    assert leaks(text, [part for _, parts in SECRETS.values() for part in parts]) == []


@pytest.mark.parametrize(
    "line",
    [
        zap(value=f"\x1b[1m{TOKEN}"),
        f'{KLOG}"m" value="\\x00{TOKEN}"',
        f"\x1b[36mINFO\x1b[0m[0001] Authorization: Bearer \x1b[36m{OPAQUE}\x1b[0m",
    ],
)
def test_a_secret_after_a_colour_or_an_escape(line):
    assert leaks(line, [TOKEN_SIGNATURE, OPAQUE]) == []

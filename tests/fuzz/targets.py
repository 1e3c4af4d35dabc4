"""A fuzzing target for each parser family: its check, and the inputs that it starts from."""

from tests.core.invariants import check_log, check_protobuf
from tests.core.rig import at, convert, lines
from tests.core.samples import ALL_ENTRIES, ETCD_TRACE, FAMILIES, KLOG_ENTRIES, TOKEN
from tests.core.senders import request_of, sent

CHECKS = dict.fromkeys(FAMILIES, check_log) | {"protobuf": check_protobuf}
# Spliced into inputs, since the fuzzer cannot see what the scanners compare a word at a time.
WORDS = [
    *(b"\n", b"\r\n", b"\n\t", b"\n >", b"=<\n", b'="', b'":', b'\t{"', b"\\u", b"\\ud83d", b"\\x", b"\\U", b"\\\\"),
    *(b"\xef\xbb\xbf", b"\xf0\x9f\x98\x80", b"\x1b[0m", b"#011", b"#012", b" " * 8, b"_2", b'""', b"[[[[", b'{"a":'),
    *(b"9223372036854775807", b"99999999999", b"1e999", b"0229", b"1970", b"2262", b"2562047h", b"-23:59", b":00."),
    *(b"otelconv.flag", b"log.iostream", b"log.record.original", b"code.file.path", b"exception.message", b"url.path"),
    *(b"k8s.namespace.name", b"duration_ms", b"reconcileID", b"auditID", b"Bearer ", b" stdout P ", b"[pod/"),
    *(b"\n\tat a.b(", b"\nCaused by: ", b" ---> ", b'\n  File "a", line 1', b"Error: ", b" --- [", b"}: ", b"::"),
]


def seeds(family):
    if family in FAMILIES:
        return [lines(entry).encode() for entry in FAMILIES[family]]
    extras = {"log.file.path": "a.log", "n": 1, "nested": {"token": TOKEN, "items": [0.5, True, b"\xff", None]}}
    stamped = {"time_unix_nano": at("07:41:02"), "severity_number": 9, "trace_id": b"t" * 16, "flags": 1}
    return [
        *(request_of(*map(sent, entry.split("\n"))) for entry in ALL_ENTRIES[::3]),
        request_of(sent(KLOG_ENTRIES[2], extras, **stamped), sent(extras), resource={"host.name": "n1"}, scope="s"),
        *convert(lines(KLOG_ENTRIES[9], ETCD_TRACE)).bodies("traces"),
    ]

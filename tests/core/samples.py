"""Whole entries of each parser family: what property tests mix and damage, and what fuzzing starts from."""

import json

from tests.core.enveloped import ENVELOPES, as_line
from tests.core.language_samples import LANGUAGE_ENTRIES
from tests.core.rig import CONSOLE, KLOG, lines, zap

AUDIT_ID = "5b1d7c30-92ae-4f16-8c44-07e3a9d2b6f1"
RECONCILE_ID = "c4a80e17-6d3b-4a52-b9f0-21e7d58c3a96"
TOKEN_SIGNATURE = "c2lnbmVkLWJ5LW5vYm9keS0wMDAx"
TOKEN = f"eyJhbGciOiJub25lIn0.eyJzdWIiOiJ0ZXN0In0.{TOKEN_SIGNATURE}"
KEY_LINES = ["Tm90IGEga2V5LCBvbmx5IHRleHQgdGhhdCBpcyBhcyBsb25nIGFzIGEga2V5J3Mg", "bGluZSB3b3VsZCBiZS4="]
PRIVATE_KEY = "\n".join(["-----BEGIN EC PRIVATE KEY-----", *KEY_LINES, "-----END EC PRIVATE KEY-----"])

TRACE_BLOCK = "\n".join(
    [
        f'Trace[88]: "Update" accept:a/b, */*,audit-id:{AUDIT_ID},client:192.0.2.4,protocol:HTTP/2.0,resource:pods,'
        "url:/api/v1/namespaces/shop/pods/cart-0,user-agent:ctl/1.2 (linux/amd64),verb:PUT "
        "(09-Mar-2031 07:41:01.095) (total time: 905ms):",
        'Trace[88]: ---"Decoded" 100ms (07:41:01.195)',
        'Trace[88]: ["GuaranteedUpdate etcd3" key:/pods/shop/cart-0,type:*core.Pod 800ms (07:41:01.200)',
        'Trace[88]:  ---"Txn call failed" err:rpc error: code = Unavailable 640ms (07:41:01.845)]',
        'Trace[88]: ---"Responded" count:1 150ms (07:41:02.000)',
        "Trace[88]: [905.05ms] [905.05ms] END",
    ]
)
OLD_TRACE_BLOCK = "\n".join(
    [
        'Trace[77]: "Get" url:/api/v1/nodes/n1 (started: 2031-03-09 08:41:01.1 +0100 CET m=+93.51) '
        "(total time: 900.1ms):",
        "Trace[77]: [802.1ms] [790ms] About to write a response",
        "Trace[77]: [900.1ms] [98ms] END",
    ]
)
HTTP_LINE = (
    f'{KLOG}"HTTP" verb="PUT" URI="/api/v1/namespaces/shop/pods/cart-0?dryRun=All" latency="905.5ms" '
    f'userAgent="ctl/1.2" audit-ID="{AUDIT_ID}" srcIP="192.0.2.4:4100" resp=200'
)
AUDIT_EVENT = json.dumps(
    {
        "kind": "Event",
        "apiVersion": "audit.k8s.io/v1",
        "level": "Metadata",
        "auditID": AUDIT_ID,
        "stage": "ResponseComplete",
        "requestURI": "/api/v1/namespaces/shop/pods",
        "verb": "create",
        "user": {"username": "deployer", "groups": ["ci"]},
        "sourceIPs": ["192.0.2.4"],
        "userAgent": "ctl/1.2",
        "objectRef": {"resource": "pods", "namespace": "shop", "name": "cart-0"},
        "responseStatus": {"code": 201},
        "requestReceivedTimestamp": "2031-03-09T07:41:01.095000Z",
        "stageTimestamp": "2031-03-09T07:41:02.000500Z",
    },
    separators=(",", ":"),
)
ETCD_TRACE = zap(
    ts="2031-03-09T07:41:02.250Z",
    msg="trace[41] range",
    detail="{range_begin:/registry/pods; }",
    duration="120ms",
    start="2031-03-09T07:41:02.130Z",
    end="2031-03-09T07:41:02.250Z",
    steps=["trace[41] 'read index'  (duration: 119ms)"],
)
ZAP_STACK = "shop/cart.(*Syncer[...]).run.func2\n\t/src/cart/sync.go:88\nruntime.goexit\n\t/go/runtime/asm_amd64.s:1700"
GOROUTINES = (
    "goroutine 7 [running]:\nmain.(*Cart).Sum(0x0, {0x1, 0x2})\n\t/src/cart.go:12 +0x1f\n"
    "created by main.run in goroutine 1\n\t/src/main.go:30 +0x5f\n\n"
    "goroutine 1 [chan receive, 3 minutes]:\nmain.main()\n\t/src/main.go:9"
)
RECONCILE = f'"controller": "cart", "namespace": "shop", "name": "main", "reconcileID": "{RECONCILE_ID}"'

KLOG_ENTRIES = [
    KLOG + "Serving on [::]:6443",
    KLOG + "checks failed:\n[+]ping ok\n[-]etcd failed",
    KLOG + '"Bound" pod="shop/cart-0" node="n1" tries=3 ok=true share=0.25 note="größe \\"a\\"\\t\\x00\\u00e9"',
    KLOG + '"Old values" port={Name:web Port:80} labels=map[a:1 b:2] names=[a b] owner=<nil> reconciler group="apps"',
    KLOG + '"New values" port={"name":"web","ports":[80,443]} pods=["shop/a","shop/b"] owner=null n=1 n=2',
    'E0309 07:41:03.120000       7 hook.go:9] "Hook failed" err=<\n\texit 2\n\t > more\n > n=1 out=<\n\tone\n >',
    KLOG + 'gc/scan "msg"="Done" "error"=null "n"=3 "pod"={"name":"a","namespace":"shop"}',
    "F1231 23:59:59.999999 1234567 main.go:9] out of memory\n" + GOROUTINES,
    "E20310309 07:41:02.004417 140211 raft.cc:77] lost\n*** Check failure stack trace: ***\n    @     0x55d0 main",
    KLOG + TRACE_BLOCK,
    KLOG + OLD_TRACE_BLOCK,
    HTTP_LINE,
    "I0309 07:41:02.000100       7 httplog.go:90] GET /healthz: (1.2ms) 200 [probe/1.0 192.0.2.4:4242]",
    KLOG + f"Sending {TOKEN} now",
    KLOG + "Loaded\n" + PRIVATE_KEY,
]
STRUCTURED_ENTRIES = [
    zap(logger="gc", caller="gc/scan.go:31", took=1.5, tags=["a", {"b": None}], text='é\n"😀"'),
    zap(level="error", ts=1930808462.25, error="refused", stacktrace=ZAP_STACK, trace_id="0123456789abcdef" * 2),
    '{"ts":1930808462250.417,"caller":"a.go:3","msg":"Done","v":2,"pod":{"name":"cart-0","namespace":"shop"}}',
    '{"time":"2031-03-09T08:41:02+01:00","level":"INFO+2","source":{"file":"a.go","line":3},"msg":"up","a":1,"a":2}',
    zap(msg=TRACE_BLOCK),
    zap(msg=f"Sending {TOKEN} now", pem=PRIVATE_KEY, traceparent=f"00-{'ab' * 16}-{'cd' * 8}-01"),
    '{\n  "level": "info",\n  "msg": "indented",\n  "time": "2031-03-09T07:41:02Z"\n}',
    AUDIT_EVENT,
    ETCD_TRACE,
    CONSOLE + "Reconciling\t{" + RECONCILE + "}",
    "2031-03-09T07:41:03Z\tERROR\tReconciler error\t{" + RECONCILE + ', "error": "refused"}\n' + ZAP_STACK,
    '1.93080846225e+09\t\x1b[31mLevel(-2)\x1b[0m\tcontroller.queue\tq/run.go:3\tq.Run\ttwo\nlines\t{"n": 1e3}',
    "2031-03-09T07:41:02.250417Z\tinfo\tads\tpushed\tpeer=a size=3",
    '2031-03-09T07:41:02Z        INFO        setup        starting        {"port": 8080}',
    'time="2031-03-09T07:41:02Z" level=warning msg="low disk" free=3 empty= "odd key"=1',
    'ts=2031-03-09T07:41:02.25Z caller=a.go:9 level=warn msg="x y" path=C:\\tmp owner=null',
]
TEXT_ENTRIES = [
    "2031/03/09 07:41:02.250417 a.go:9: first\nsecond",
    "[cart] 2031/03/09 07:41:02 started",
    "[2031-03-09 07:41:02.250][17][warning][main] [a.cc:9] draining",
    '[2031-03-09T07:41:02.250Z] "GET /cart?id=1 HTTP/1.1" 200 - 0 12 3 2 "-" "curl/8"',
    "[ERROR] plugin/errors: 2 a.test. A: timeout",
    '[INFO] 192.0.2.4:5353 - 41 "A IN a.test. udp 30 false 512" NOERROR qr,rd 62 0.0004s',
    "\x1b[33mWARN\x1b[0m[0012] low disk      \x1b[33mfree\x1b[0m=3",
    "7:41AM WRN a.go:9 > low disk free=3",
    "2031-03-09 07:41:02.250417 W | etcdserver: read took too long",
    "2031-03-09 07:41:02.250 [INFO][61] felix/sync.go 12: Applied count=2",
    '2031-03-09T07:41:02.25Z AUDIT: id="r-17" ip="192.0.2.4" user="ci" asgroups="<lookup>" uri="/api" response="200"',
    "panic: no cart [recovered]\n\tpanic: no cart\n[signal SIGSEGV: code=0x1]\n\n" + GOROUTINES,
    "Log file created at: 2031/03/09 07:41:00\nRunning on machine: n1",
    f"2031/03/09 07:41:02 Sending {TOKEN} now",
    "just some words",
]

DAEMON_ENTRIES = {
    "hclog": '2031-03-09T08:41:02.250+0100 [ERROR] core.lease: renewal failed: error="store is sealed" n=3',
    "hclog caller": "2031-03-09T07:41:02.250Z [INFO]  a/b.go:9: is up: ready",
    "hclog blocks": "2031-03-09T07:41:02.250Z [WARN]  raft: dump:"
    "\n  one=\n  | a\n  |  b=1\n  \n  two=\n  | c\n  | d\n   n=1",
    "postgresql": "2031-03-09 07:41:02.250 UTC [77] ERROR:  syntax error",
    "postgresql prefix": "2031-03-09 08:41:02 CET [77] ann@shop LOG:  up",
    "postgresql statement": "2031-03-09 07:41:02.250 GMT [77] STATEMENT:  select\n\t1",
    "nginx": "2031/03/09 07:41:02 [error] 7#8: *5 connect() failed, client: 192.0.2.4, server: _, "
    'request: "GET /cart HTTP/1.1", host: "a.test"',
    "ceph": "debug 2031-03-09T07:41:02.250+0000 7f00aa11b640 -1 osd.2 no reply",
    "ceph file": "2031-03-09 07:41:02.250417 7f00aa11b640 10 mon.a tick",
    "ceph cluster": "cluster 2031-03-09T07:41:02.250000+0000 mon.a (mon.0) 12 : cluster [WRN] 1 osd down",
    "redis": "1:M 09 Mar 2031 07:41:02.250 # No config file",
    "redis 4": "31:C 09 Mar 07:41:02.250 * Saved",
    "multus": "2031-03-09T07:41:02Z [verbose] ADD finished",
    "linkerd": "[    16.254100s]  WARN ThreadId(01) outbound:proxy{addr=192.0.2.8:80 id=a}: linkerd_reconnect: "
    "Failed to connect error=connect timed out after 1s",
    "linkerd target": "[     0.004000s]  INFO ThreadId(02) linkerd2_proxy: Shutdown: soon",
    "kernel": "[  101.000001] eth0: link up",
    "kernel raw": "<3>[    1.500000] I/O error",
    "kernel decoded": "kern  :warn  : [Sun Mar  9 07:41:02 2031] hot",
    "kernel of talos": "kern:   emerg: [2031-03-09T07:41:02.25Z]: halted",
    "ovs": "ovs|00042|bridge|WARN|port | gone",
    "networkmanager": "<warn>  [1930808462.2500] device (eth9): link lost",
    "ginkgo": "  STEP: making a claim @ 03/09/31 07:41:02.25",
    "ginkgo failure": "  [FAILED] in [It] - /src/a_test.go:9 @ 03/09/31 07:41:02",
    "ginkgo 1": "[It] binds a claim\n  /src/a_test.go:9",
    "ginkgo progress": '•{"msg":"PASSED binds","total":3}',
    "ktesting": "    a.go:44: E0309 07:41:02.250000] gc/scan: Sync stopped err=<"
    "\n        \tone\n        \ttwo\n         > n=1",
}


def docker(text, stream="stderr", time="2031-03-09T07:41:02.5Z"):
    return json.dumps({"log": text, "stream": stream, "time": time}, separators=(",", ":"))


def journal_json(message, **fields):
    known = {"__REALTIME_TIMESTAMP": "1930808462500000", "_HOSTNAME": "n1", "SYSLOG_IDENTIFIER": "kubelet"}
    return json.dumps(known | {"PRIORITY": "6", "_PID": "812", "MESSAGE": message} | fields)


CRI = "2031-03-09T07:41:02.5Z stderr F "
KUBECTL_TIME = "2031-03-09T07:41:02.500000000Z "
ACTIONS_TIME = "2031-03-09T07:41:02.5000000Z "
JOURNAL = "Mar 09 07:41:02.500000 n1 kubelet[812]: "
# Each wraps one line, at 07:41:02.5.
WRAPPERS = {
    "cri": lambda line: CRI + line,
    "cri-o": lambda line: "2031-03-09T08:41:02.500000000+01:00 stdout F " + line,
    "cri pieces": lambda line: CRI.replace(" F ", " P ") + line[:9] + "\n" + CRI + line[9:],
    "docker": lambda line: docker(line + "\n"),
    "docker pieces": lambda line: docker(line[:9]) + "\n" + docker(line[9:] + "\n"),
    "kubectl": lambda line: KUBECTL_TIME + line,
    "kubectl prefix": lambda line: "[pod/cart-0/web] " + KUBECTL_TIME + line,
    "journal": lambda line: JOURNAL + line,
    "journal iso": lambda line: "2031-03-09T07:41:02.500000+00:00 n1 kubelet[812]: " + line,
    "journal unix": lambda line: "1930808462.500000 n1 kubelet[812]: " + line,
    "journal json": journal_json,
    "syslog": lambda line: "<30>1 2031-03-09T07:41:02.5Z n1 kubelet 812 - - " + line.replace("\t", "#011"),
    "actions": lambda line: ACTIONS_TIME + line,
    "gh run view": lambda line: "e2e\tRun tests\t" + ACTIONS_TIME + line,
}

# These are known as prefixes only where an entry follows them, so they cannot wrap any line.
VIEWERS = {
    name: prefix.__add__
    for name, prefix in {
        "stern": "shop cart-6d7f8c9b5-k2j4h web ",
        "compose": "cart-1  | ",
        "talosctl": "192.0.2.4: ",
        "aws": "2031-03-09T07:41:02.500000+00:00 etcd-0123456789abcdef0123456789abcdef ",
        "aws short": "2031-03-09T07:41:02 ",
        "logcli": '2031-03-09T07:41:02Z {app="cart"} ',
        "grafana": "2031-03-09 07:41:02.500\t",
        "grafana epoch": "1930808462500\t2031-03-09T07:41:02.500Z\t",
        "gitlab": "2031-03-09T07:41:02.500000Z 01O ",
        "jenkins": "[2031-03-09T07:41:02.500Z] ",
    }.items()
}


def wrapped(wrapper, text):
    return "\n".join(map(WRAPPERS[wrapper], text.split("\n")))


def dump_section(text, container="web", pod="shop/cart-0"):
    marker = f"logs for container {container} of pod {pod} ===="
    return f"==== START {marker}\n{text}==== END {marker}"


WRAPPED_ENTRIES = [
    *(wrapped(wrapper, KLOG_ENTRIES[number % 7]) for number, wrapper in enumerate(WRAPPERS)),
    wrapped("actions", wrapped("kubectl prefix", STRUCTURED_ENTRIES[10])),
    wrapped("cri pieces", TEXT_ENTRIES[13]),
    "<11>Mar  9 07:41:02 n1 sshd[3]: one#011two#012three",
    JOURNAL + "first\n" + " " * len(JOURNAL) + "second\n-- Boot 0123 --",
    journal_json([104, 105, 27, 255]),
    journal_json(None),
    docker("labelled\n")[:-1] + ',"attrs":{"tag":"a"}}',
    ACTIONS_TIME + "##[error]Process completed with exit code 1.",
    dump_section(lines(KLOG + "inside")) + '\n{\n    "kind": "PodList"\n}',
    "==> etcd [0123456789ab] <==\n" + ETCD_TRACE,
]
FAMILIES = {"klog": KLOG_ENTRIES, "structured": STRUCTURED_ENTRIES, "text": TEXT_ENTRIES, "wrappers": WRAPPED_ENTRIES}
FAMILIES["languages"] = LANGUAGE_ENTRIES
FAMILIES["envelopes"] = [as_line(envelope(KLOG_ENTRIES[number % 7])) for number, envelope in enumerate(ENVELOPES)]
FAMILIES["daemons"] = list(DAEMON_ENTRIES.values())
FAMILIES["viewers"] = ["\n".join(map(viewer, [KLOG + "first", "second"])) for viewer in VIEWERS.values()]
ALL_ENTRIES = [entry for entries in FAMILIES.values() for entry in entries]

"""The logs of servers, of a node's own software and of Go's test runners."""


def _lines(line):
    def style(scene):
        while True:
            yield line(scene)

    return style


def _uptime(scene):
    return f"{scene.micros % 10**11 / 10**6:12.6f}"


_LINES = {
    "hclog": lambda s: f"{s.iso(3)} [WARN]  core.{s.word()}: renewal failed: lease={s.uuid()} peer={s.ip()} tries=3",
    "postgresql": lambda s: f"{s.clock('%Y-%m-%d %H:%M:%S', 3)} UTC [{s.below(9999)}] ERROR:  {s.error()}",
    "nginx": lambda s: (
        f"{s.clock('%Y/%m/%d %H:%M:%S', 0)} [error] 7#7: *{s.below(9999)} connect() failed, client: {s.ip()}, "
        f'server: _, request: "GET /{s.word()} HTTP/1.1", host: "{s.word()}.test"'
    ),
    "ceph": lambda s: f"debug {s.iso(3)[:-1]}+0000 7f00aa11b640  0 osd.{s.below(9)} {s.error()}",
    "redis": lambda s: f"1:M {s.clock('%d %b %Y %H:%M:%S', 3)} * Replica {s.ip()}:6379 asks for synchronization",
    "multus": lambda s: f"{s.iso(0)} [verbose] ADD finished for {'/'.join(s.pod())} with the id {s.uuid()}",
    "linkerd": lambda s: (
        f"[{_uptime(s)}s]  WARN ThreadId(01) outbound:proxy{{addr={s.ip()}:80}}: linkerd_reconnect: "
        "Failed to connect error=connect timed out after 1s"
    ),
    "kernel": lambda s: f"[{_uptime(s)}] IPv6: ADDRCONF(NETDEV_CHANGE): {s.bits(60):015x}: link becomes ready",
    "ovs": lambda s: (
        f"{s.clock('%b %d %H:%M:%S')} worker-1 ovs-vswitchd[9]: "
        f"ovs|{s.below(99999):05}|bridge|INFO|bridge br-int: added interface {s.bits(60):015x}"
    ),
    "networkmanager": lambda s: f"<info>  [{s.micros / 10**6:.4f}] device ({s.bits(60):015x}): carrier: link connected",
    "ginkgo": lambda s: f"  STEP: waiting for the pod {'/'.join(s.pod())} @ {s.clock('%m/%d/%y %H:%M:%S', 3)}",
    "ktesting": lambda s: f'    sync.go:44: I{s.clock("%m%d %H:%M:%S")}] Synced pod="{"/".join(s.pod())}" tries=3',
}
STYLES = {name: _lines(line) for name, line in _LINES.items()}

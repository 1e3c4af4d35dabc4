from otelconv.sources.layouts import writer_of
from tests.sources.support import UID, lay_out, read, tar_of

EXCERPT = "config/pod/shop/logs/cart-0/web_current.log"
WHOLE = "namespaces/shop/pods/cart-0/web/web/logs"


def timed(*seconds, prefix="Z "):
    return "".join(f"2031-03-09T07:41:0{second}.000000001{prefix}line {second}\n" for second in seconds).encode()


def test_an_excerpt_keeps_only_the_lines_that_no_other_copy_has(tmp_path):
    files = {
        "insights-data/a.tar.gz": tar_of({EXCERPT: timed(1, 2, 3, 4)}, "gz"),
        "insights-data/b.tar.gz": tar_of({EXCERPT: timed(1, 4)}, "gz"),
        f"{WHOLE}/rotated/0.log.20310309-074103": timed(3, prefix="+00:00 stderr F "),
        f"{WHOLE}/current.log": timed(4, 5),
    }
    reading = read(lay_out(tmp_path, files))
    assert sorted(line[-1:] for line in reading.text.splitlines()) == [b"1", b"2", b"3", b"4", b"5"]


def test_the_names_of_insights_docker_and_dmesg_give_the_writer():
    keys = "k8s.namespace.name", "k8s.pod.name", "k8s.container.name"
    for path in EXCERPT, f"k8s_web_cart-0_shop_{UID}_2.log":
        assert [writer_of(path).resource[key] for key in keys] == ["shop", "cart-0", "web"]
    assert writer_of("nodes/n1/dmesg").resource.items() >= {"service.name": "kernel", "k8s.node.name": "n1"}.items()

"""A Kubernetes control plane without nodes: objects are stored, reconciled and scheduled, but no pod runs."""

import json
import signal
import ssl
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import Request

from .credentials import kubeconfig_name, write_credentials
from .fetch import fetch, responds
from .process import PeerError, Process, find_binary, free_addresses, running, working_directory

AUDIT_POLICY = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [{"level": "Metadata"}]}


@dataclass(frozen=True)
class ControlPlane:
    """Its directory holds audit.log and one NAME.log for each component."""

    directory: Path
    url: str
    etcd: Process
    token: str

    def kubectl(self, *args: str, stdin: str = "") -> str:
        """Run kubectl as the admin and return its standard output."""
        kubeconfig = self.directory / kubeconfig_name("admin")
        result = subprocess.run(
            [find_binary("kubectl"), f"--kubeconfig={kubeconfig}", *args],
            env={"HOME": str(self.directory)},
            input=stdin,
            capture_output=True,
            text=True,
            timeout=60,
            check=False,
        )
        if result.returncode != 0:
            raise PeerError(f"kubectl {' '.join(args)} failed: {result.stderr}")
        return result.stdout

    def request(self, method: str, path: str, body: object = None) -> bytes:
        """Call the API as the admin. Unlike kubectl this has no start-up time, so it can be timed against a stall."""
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type, "User-Agent": "otelconv-test"}
        data = None if body is None else json.dumps(body).encode()
        tls = ssl.create_default_context(cafile=self.directory / "server.crt")
        return fetch(Request(self.url + path, data, headers, method=method), tls)

    def is_ready(self) -> bool:
        try:
            self.request("GET", "/readyz")
            self.request("GET", "/api/v1/namespaces/default")
        except OSError:
            return False
        return True

    @contextmanager
    def etcd_paused(self) -> Iterator[None]:
        self.etcd.popen.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.etcd.popen.send_signal(signal.SIGCONT)

    def provoke_traces(self, *calls: Callable[[], object], stall: float = 1.5) -> None:
        """Make the calls at once while etcd stalls. The API server logs a Trace block for each that waits 500 ms.

        Without calls, it patches the default namespace, which gives a nested block.
        """
        patch = {"metadata": {"annotations": {"example.com/touched": str(time.time_ns())}}}
        calls = calls or (lambda: self.request("PATCH", "/api/v1/namespaces/default", patch),)
        with ThreadPoolExecutor(len(calls)) as pool:
            with self.etcd_paused():
                results = [pool.submit(call) for call in calls]
                time.sleep(stall)
            for result in results:
                result.result()


@contextmanager
def control_plane(
    directory: Path | None = None,
    *,
    controller_manager: bool = False,
    scheduler: bool = False,
    verbosity: int = 3,
    log_format: str = "text",
    apiserver_flags: Sequence[str] = (),
) -> Iterator[ControlPlane]:
    """Run etcd and the API server. Trace blocks need verbosity 2, and "HTTP" lines need 3."""
    etcd_client, etcd_peer, address = free_addresses(3)
    url = f"https://{address}"
    common = ["--bind-address=127.0.0.1", f"-v={verbosity}", f"--logging-format={log_format}"]
    with working_directory(directory) as directory, ExitStack() as stack:

        def start(name: str, *args: str) -> Process:
            return stack.enter_context(running(name, args, directory))

        etcd = start("etcd", *_etcd_args(f"http://{etcd_client}", f"http://{etcd_peer}"))
        plane = ControlPlane(directory, url, etcd, write_credentials(directory, url))
        (directory / "audit-policy.json").write_text(json.dumps(AUDIT_POLICY))
        etcd.wait_until_ready(lambda: responds(f"http://{etcd_client}/health"))

        apiserver = start(
            "kube-apiserver", *common, *_apiserver_args(address, f"http://{etcd_client}"), *apiserver_flags
        )
        apiserver.wait_until_ready(plane.is_ready)

        if controller_manager:
            start("kube-controller-manager", *common, *_controller_manager_args()).wait_until_ready(
                lambda: plane.kubectl("get", "serviceaccount", "default", "--ignore-not-found")
            )
        if scheduler:
            start("kube-scheduler", *common, *_client_args("system:kube-scheduler")).wait_until_ready(
                lambda: plane.kubectl("get", "lease", "kube-scheduler", "-n", "kube-system", "--ignore-not-found")
            )
        yield plane


def _etcd_args(client_url: str, peer_url: str) -> list[str]:
    return [
        "--name=cp-1",
        "--data-dir=etcd-data",
        "--logger=zap",
        "--log-outputs=stderr",
        f"--listen-client-urls={client_url}",
        f"--advertise-client-urls={client_url}",
        f"--listen-peer-urls={peer_url}",
        f"--initial-advertise-peer-urls={peer_url}",
        f"--initial-cluster=cp-1={peer_url}",
    ]


# Paths are relative here, which keeps the directory's name out of the logs.
def _apiserver_args(address: str, etcd_url: str) -> list[str]:
    return [
        f"--etcd-servers={etcd_url}",
        f"--secure-port={address.partition(':')[2]}",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",  # A loopback address is not valid in an Endpoints object.
        "--cert-dir=.",
        "--tls-cert-file=server.crt",
        "--tls-private-key-file=server.key",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        f"--service-account-issuer=https://{address}",
        "--service-account-key-file=server.key",
        "--service-account-signing-key-file=server.key",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--audit-policy-file=audit-policy.json",
        "--audit-log-path=audit.log",
    ]


def _client_args(user: str) -> list[str]:
    return [f"--kubeconfig={kubeconfig_name(user)}", "--secure-port=0"]


def _controller_manager_args() -> list[str]:
    return [
        *_client_args("system:kube-controller-manager"),
        "--service-account-private-key-file=server.key",
        "--root-ca-file=server.crt",
        "--flex-volume-plugin-dir=flex-volumes",  # The default is a system directory, which it would create.
        "--node-monitor-grace-period=1h",  # No kubelet reports for the Node objects that a test makes.
    ]

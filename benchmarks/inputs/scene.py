"""An imaginary cluster that log lines are about: a clock, and names and ids that keep changing."""

import random
import time

START = 1_773_040_000  # 2026-03-09, in seconds since the epoch
_VOCABULARY = (
    "cart checkout search billing ledger session gateway catalog mailer render ingest quota relay index "
    "vault report metric broker token image export audit cache stream orders profile ranker upload"
)
_WORDS = _VOCABULARY.split()
_SUFFIX_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
_RESOURCES = [
    ("", "pods", "Pod"),
    ("", "configmaps", "ConfigMap"),
    ("", "secrets", "Secret"),
    ("", "services", "Service"),
    ("apps", "deployments", "Deployment"),
    ("apps", "replicasets", "ReplicaSet"),
    ("batch", "jobs", "Job"),
    ("coordination.k8s.io", "leases", "Lease"),
]
_ERRORS = [
    'Operation cannot be fulfilled on {resource} "{name}": the object has been modified; please try again',
    '{resource} "{name}" not found',
    'Get "https://{ip}:6443/api/v1/namespaces/{namespace}/{resource}/{name}": context deadline exceeded',
    "dial tcp {ip}:2379: connect: connection refused",
    '{resource} "{name}" is forbidden: exceeded quota: compute, requested: limits.cpu=2, used: limits.cpu=15',
]


class Scene:
    def __init__(self, seed=0, start=START, step_us=2000):
        generator = random.Random(seed)
        self.chance, self.bits = generator.random, generator.getrandbits
        self.micros = start * 10**6
        self._step = 2 * step_us
        self._second, self._spelled = 0, {}
        self._workloads = [self._new_workload() for _ in range(300)]

    def below(self, limit):
        return int(self.chance() * limit)

    def pick(self, choices):
        return choices[int(self.chance() * len(choices))]

    def tick(self):
        self.micros += 1 + self.below(self._step)

    def clock(self, layout, digits=6, back_us=0):
        """The time in a strftime layout, followed by so many digits of the second."""
        second, fraction = divmod(self.micros - back_us, 10**6)
        if second != self._second:
            self._second, self._spelled = second, {}
        if layout not in self._spelled:
            self._spelled[layout] = time.strftime(layout, time.gmtime(second))
        if not digits:
            return self._spelled[layout]
        return f"{self._spelled[layout]}.{fraction:06}{fraction % 997:03}"[: digits - 9 or None]

    def iso(self, digits=6, back_us=0):
        return self.clock("%Y-%m-%dT%H:%M:%S", digits, back_us) + "Z"

    def word(self):
        return self.pick(_WORDS)

    def suffix(self, length=5):
        return "".join([self.pick(_SUFFIX_LETTERS) for _ in range(length)])

    def uuid(self):
        digits = f"{self.bits(128):032x}"
        return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-a{digits[17:20]}-{digits[20:]}"

    def ip(self):
        return f"10.{self.below(4)}.{self.below(256)}.{self.below(256)}"

    def node(self):
        return f"worker-{self.below(60)}"

    def duration(self):
        return f"{self.chance() ** 3 * 900 + 1:.6f}ms"

    def workload(self):
        """A namespace and a name. Workloads come and go."""
        if self.chance() < 0.02:
            self._workloads[self.below(len(self._workloads))] = self._new_workload()
        return self.pick(self._workloads)

    def pod(self):
        namespace, name = self.workload()
        return namespace, f"{name}-{self.bits(36):09x}-{self.suffix()}"

    def request(self):
        """The API group, resource, kind, namespace, name and URL of a request."""
        group, resource, kind = self.pick(_RESOURCES)
        namespace, name = self.pod() if resource == "pods" else self.workload()
        url = f"{f'/apis/{group}' if group else '/api'}/v1/namespaces/{namespace}/{resource}/{name}"
        return group, resource, kind, namespace, name, url

    def agent(self):
        program = self.pick(["kubelet", "kubectl", "kube-scheduler"])
        return f"{program}/v1.34.{self.below(4)} (linux/amd64) kubernetes/7c2e01f"

    def error(self):
        _, resource, _, namespace, name, _ = self.request()
        return self.pick(_ERRORS).format(resource=resource, namespace=namespace, name=name, ip=self.ip())

    def stack(self):
        packages = [f"example.com/operator/internal/{self.word()}" for _ in range(3 + self.below(5))]
        return "\n".join(
            f"{package}.(*Reconciler).{self.word()}\n\t/go/src/{package}/{self.word()}.go:{self.below(700)}"
            for package in packages
        )

    def _new_workload(self):
        return f"{self.word()}-{self.pick(['prod', 'staging', 'dev'])}", f"{self.word()}-{self.word()}-{self.below(99)}"

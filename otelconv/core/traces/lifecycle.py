"""Picks the records from which the correlator builds pod starts and rollouts."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from otelconv.core.keys import Key
from otelconv.core.record import TEXT, Record
from otelconv.core.scan import equals, starts_with

_WORKLOAD_REASONS: Final = b"ScalingReplicaSet SuccessfulCreate SuccessfulDelete FailedCreate".split()
_POD_REASONS: Final = (
    b"Scheduled FailedScheduling Pulling Pulled Created Started Failed BackOff InspectFailed ErrImageNeverPull "
    b"FailedMount FailedAttachVolume FailedMapVolume FailedCreatePodSandBox NetworkNotReady SandboxChanged Killing"
).split()
_REASONS: Final = frozenset(_WORKLOAD_REASONS + _POD_REASONS)
_WORKLOADS: Final = frozenset(b"Deployment StatefulSet DaemonSet Job".split())
_WRITES: Final = frozenset(b"create update patch".split())
# These start the messages of the scheduler, the kubelet and the container runtimes.
_OPENINGS: Final = (
    b"Add event for unscheduled pod,Attempting to schedule pod,Unable to schedule pod,Successfully bound pod to node,"
    b"SyncLoop ADD,SyncLoop (ADD,SyncLoop (PLEG),No sandbox for pod,Error syncing pod,Observed pod startup duration,"
    b"No ready sandbox for pod,RunPodSandbox for,Running pod sandbox,Ran pod sandbox,Creating container:,"
    b"Started container"
).split(b",")
_OPENINGS_BY_FIRST_BYTE: Final = vec[vec[bytes]](
    [vec[bytes]([text for text in _OPENINGS if text[0] == byte]) for byte in range(256)]
)


@final
class LifecycleSelector:
    """Tests the current record, which must be finished and name an object."""

    def __init__(self, record: Record) -> None:
        declare = record.keys.declare
        self._record: Final = record
        self._reason: Final = declare(b"k8s.event.reason")
        self._audit_stage: Final = declare(b"stage")
        self._reference: Final = declare(b"objectRef")
        self._subresource: Final = declare(b"subresource")
        self._verb: Final = declare(b"verb")

    def selects(self) -> bool:
        record = self._record
        if record.holds(self._reason):
            return self._text(self._reason) in _REASONS
        if record.holds(self._reference):
            return self._is_binding_or_workload_write()
        body = record.body
        if body.kind == TEXT:
            first: i64 = body.buf[body.start]
            for opening in _OPENINGS_BY_FIRST_BYTE[first]:
                if starts_with(body.buf, body.start, body.end, opening):
                    return self._text(record.names.object_kind) == b"Pod"
        return False

    def _is_binding_or_workload_write(self) -> bool:
        record = self._record
        stage = record.field_of(self._audit_stage)
        if stage is None or not equals(stage.buf, stage.start, stage.end, b"ResponseComplete"):
            return False
        if self._text(self._verb) not in _WRITES:
            return False
        subresource = record.member(self._reference.usage.field_index, self._subresource)
        if subresource is None or subresource.text() == b"scale":
            return self._text(record.names.object_kind) in _WORKLOADS
        return subresource.text() == b"binding"

    def _text(self, key: Key) -> bytes:
        field = self._record.field_of(key)
        return b"" if field is None else field.text()

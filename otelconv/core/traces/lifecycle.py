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
_AUDITED_REASONS: Final = frozenset(_POD_REASONS)
_WORKLOADS: Final = frozenset(b"Deployment StatefulSet DaemonSet Job".split())
_WRITES: Final = frozenset(b"create update patch delete".split())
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
        self._agent: Final = declare(b"user_agent.original")
        self._user_name: Final = declare(b"user.name")
        self._request_object: Final = declare(b"requestObject")
        self._reason_member: Final = declare(b"reason")

    def selects(self) -> bool:
        record = self._record
        if record.holds(self._reason):
            return self._text(self._reason) in _REASONS
        if record.holds(self._reference):
            return self._selects_request()
        body = record.body
        if body.kind == TEXT:
            first: i64 = body.buf[body.start]
            for opening in _OPENINGS_BY_FIRST_BYTE[first]:
                if starts_with(body.buf, body.start, body.end, opening):
                    return self._text(record.names.object_kind) == b"Pod"
        return False

    def _selects_request(self) -> bool:
        record = self._record
        stage = record.field_of(self._audit_stage)
        if stage is None or not equals(stage.buf, stage.start, stage.end, b"ResponseComplete"):
            return False
        verb = self._text(self._verb)
        if verb not in _WRITES:
            return False
        subresource = record.member(self._reference.usage.field_index, self._subresource)
        if subresource is not None and subresource.text() != b"scale":
            return subresource.text() == b"binding" or subresource.text() == b"eviction"
        kind = self._text(record.names.object_kind)
        if kind in _WORKLOADS:
            return verb != b"delete"
        if kind == b"ReplicaSet":
            return verb != b"delete" and self._is_by(b"deployment-controller")
        if kind == b"Event":
            return verb == b"create" and self._is_event_about_start()
        if kind != b"Pod":
            return False
        if verb != b"delete":
            return verb == b"create" and self._is_by(b"statefulset-controller")
        # No pod is replaced after these deletions. The kubelet's only completes an earlier one.
        is_kubelet = self._text(self._user_name).startswith(b"system:node:")
        return not (is_kubelet or self._is_by(b"replicaset-controller") or self._is_by(b"generic-garbage-collector"))

    def _is_event_about_start(self) -> bool:
        """The audit log has the Event itself only from level Request on."""
        record = self._record
        if not record.holds(self._request_object):
            return self._is_by(b"/scheduler")
        reason = record.member(self._request_object.usage.field_index, self._reason_member)
        return reason is not None and reason.text() in _AUDITED_REASONS

    def _is_by(self, controller: bytes) -> bool:
        """The user agent ends with the controller's name, whichever credentials it uses."""
        return self._text(self._agent).endswith(controller)

    def _text(self, key: Key) -> bytes:
        field = self._record.field_of(key)
        return b"" if field is None else field.text()

"""The errors with which the relay refuses a request. Each has a status for HTTP and one for gRPC."""

from google.rpc import code_pb2  # type: ignore[import-untyped]


class Rejection(Exception):
    """The request is at fault, and sending it again would not help."""

    http_status = 400
    grpc_code: int = code_pb2.INVALID_ARGUMENT
    retry_after: float | None = None  # Without this many seconds to wait, a client uses its own backoff.


class TooLarge(Rejection):
    """The request exceeds the size limit."""

    http_status = 413
    grpc_code = code_pb2.RESOURCE_EXHAUSTED

    def __init__(self, limit: int) -> None:
        super().__init__(f"the request is larger than {limit:,} bytes, as sent or decompressed; send smaller batches")


class TryLater(Rejection):
    """The client must keep the request and send it again."""

    http_status = 503
    grpc_code = code_pb2.UNAVAILABLE

    def __init__(self, reason: str, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after

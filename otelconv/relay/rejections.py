"""The ways in which the relay says no, each with its status in both protocols."""

from google.rpc import code_pb2  # type: ignore[import-untyped]


class Rejection(Exception):
    """The request is at fault, and sending it again would not help."""

    http_status = 400
    grpc_code: int = code_pb2.INVALID_ARGUMENT


class TooLarge(Rejection):
    http_status = 413
    grpc_code = code_pb2.RESOURCE_EXHAUSTED

    def __init__(self, limit: int) -> None:
        super().__init__(f"the request is larger than {limit:,} bytes, as sent or decompressed; send smaller batches")


class TryLater(Rejection):
    """The sender must keep the request and send it again."""

    http_status = 503
    grpc_code = code_pb2.UNAVAILABLE

    def __init__(self, reason: str, seconds: float | None = None) -> None:
        super().__init__(reason)
        self.seconds = seconds  # None leaves the pause to the sender's own backoff.

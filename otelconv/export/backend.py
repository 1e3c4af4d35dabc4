"""The output of `otelconv send`, in the form in which it travels to Dask workers: with the backend's credentials."""

import socket
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass, replace
from functools import partial
from typing import Any, ClassVar

from otelconv.export.otlp import OtlpExporter
from otelconv.transport.destination import Destination
from otelconv.transport.target import is_loopback


@dataclass(frozen=True, repr=False)
class BackendOutput:
    """A destination, and the keyword arguments of its exporters."""

    destination: Destination
    options: Mapping[str, Any]
    checkpoint_tasks: ClassVar[int] = 4

    def exporter(self, notify: Callable[[str], None], writer: int = 0) -> OtlpExporter:
        # The command has shown the warnings already.
        return OtlpExporter(replace(self.destination, warnings=()), notify=notify, **self.options)

    def local_needs(self) -> dict[str, Callable[[], object]]:
        from otelconv.jobs.dask_executor import signature_of

        needs: dict[str, Callable[[], object]] = {}
        for target in self.destination.logs, self.destination.traces:
            address = target.proxy.address if target.proxy else target.address
            if is_loopback(address.host):
                needs[f"this machine's {address}"] = socket.gethostname
            needs |= {path: partial(signature_of, path) for path in (astuple(target.tls) if target.tls else ()) if path}
        return needs

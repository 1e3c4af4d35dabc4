"""The contenders: each follows a folder of klog files and sends uncompressed OTLP/HTTP."""

import subprocess
import sys
from functools import partial
from pathlib import Path

from tests.peers import find_binary


def otelconv(logs, state, url, life):
    options = ["--follow", f"--state={state}", f"--endpoint={url}", "--compression=none"]
    return [sys.executable, "-m", "otelconv", "send", logs, *options, f"--resource=life=life-{life}"], {}


def file_log(logs, state, url, life, *, durable=True, skipped_suffixes="tmp", environment=()):
    config = Path(__file__).with_name("file-log.yaml")
    command = [find_binary("otelcol"), f"--config=file:{config}", "--feature-gates=stanza.synchronousLogEmitter"]
    settings = {
        "LOGS": str(logs),
        "STATE": str(state),
        "BACKEND_URL": url,
        "LIFE": str(life),
        "DURABLE": str(durable).lower(),
        "SKIPPED_SUFFIXES": skipped_suffixes,
    }
    return command, {**settings, **dict(environment)}


CONTENDERS = {
    "otelconv": otelconv,
    "collector": file_log,
    "collector-without-gz": partial(file_log, skipped_suffixes="tmp,gz"),
}


class Shipper:
    """A contender's process. Each start is a new life, which its records name."""

    def __init__(self, contender, logs, state, url, output):
        self.life = 0
        self.process = None
        self._command = partial(contender, logs, state, url)
        self._output = output

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.life += 1
        command, environment = self._command(self.life)
        with self._output.open("ab") as output:
            self.process = subprocess.Popen(command, env=environment, stdout=output, stderr=output)

    def kill(self):
        self.process.kill()
        self.process.wait()

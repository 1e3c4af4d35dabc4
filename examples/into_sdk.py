"""Pass records through your own SDK pipeline: python examples/into_sdk.py examples/logs/operator.log"""

import sys

from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor, ConsoleLogRecordExporter
from opentelemetry.sdk.resources import Resource

import otelconv

provider = LoggerProvider(Resource({"deployment.environment.name": "ci"}))
provider.add_log_record_processor(BatchLogRecordProcessor(ConsoleLogRecordExporter()))
otelconv.emit(*sys.argv[1:], provider=provider, min_severity=17)
provider.shutdown()

"""What `send --follow` says about refused data when it ends."""

from pathlib import Path

import pytest

from otelconv.cli.send import describe_kept
from otelconv.export.stats import DeliveryStats


@pytest.mark.parametrize(
    ("logs", "spans", "lost", "said"),
    [
        (0, 0, 0, []),
        (0, 5, 5, []),
        (2, 5, 0, ["What was refused is kept"]),
        (2, 5, 5, ["Apart from the dropped spans, what was refused is kept"]),
        (0, 5, 3, ["Apart from the dropped spans, what was refused is kept"]),
    ],
)
def test_dropped_spans_are_not_said_to_be_kept(logs, spans, lost, said):
    stats = DeliveryStats(refused={"logs": logs, "traces": spans}, lost_spans=lost)
    assert [line.partition(".")[0] for line in describe_kept(stats, Path("refused"))] == said

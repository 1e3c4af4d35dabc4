"""The names of the spans of pod starts and rollouts, by which readers of spans recognise them."""

from typing import Final

ROLLOUT: Final = "Roll out"  # The workload's kind follows this.
POD_START: Final = "Start pod"
SCHEDULE: Final = "Schedule"
CREATE_SANDBOX: Final = "Create sandbox"
PULL_IMAGE: Final = "Pull image"
START_CONTAINER: Final = "Start container"
POD_START_STEPS: Final = (SCHEDULE, CREATE_SANDBOX, PULL_IMAGE, START_CONTAINER)


def is_pod_start_or_rollout(name: str) -> bool:
    return name == POD_START or name.startswith(ROLLOUT + " ")

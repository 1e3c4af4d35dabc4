"""What a run remembers for the next one: how far each file has been acknowledged, and what was refused."""

from otelconv.state.filters import Filters
from otelconv.state.folder import StateFolder

__all__ = ["Filters", "StateFolder"]

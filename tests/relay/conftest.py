import pytest

from tests.receiver import Receiver
from tests.relay.harness import relay_to


@pytest.fixture
def backend():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture
def relay(backend):
    with relay_to(backend) as running:
        yield running


@pytest.fixture(params=["grpc", "http"])
def protocol(request):
    return request.param

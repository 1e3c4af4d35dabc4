"""A follower on real files, the real core and a real state folder, whose clock and backend the test moves by hand."""

from collections import deque
from concurrent.futures import Executor, Future
from contextlib import ExitStack, closing, suppress

from otelconv.follow.batches import CheckpointedBatches
from otelconv.follow.follower import TICK_SECONDS, Follower
from otelconv.options import ParseOptions
from otelconv.state.folder import StateFolder
from tests.receiver import REQUESTS, items_of

OPTIONS = ParseOptions()


def entry(message):
    return f"I0304 09:00:00.000000       1 main.go:1] {message}\n".encode()


def entries(messages):
    return b"".join(map(entry, messages))


def numbered(first, last, label="line"):
    return [f"{label} {number}" for number in range(first, last)]


def append(path, data):
    with open(path, "ab") as file:
        file.write(data)


class Killed(Exception):
    pass


class Backend:
    """An exporter that keeps what it gets."""

    request_bytes = 100_000

    def __init__(self):
        self.up = True
        self.requests = []
        self.signals = ["logs"]
        self.spans = []
        self.kills_before_answering = False

    def encoding(self, signal):
        return self if signal in self.signals else None

    def encode(self, request):
        return [request]

    def submit(self, batch):
        request = REQUESTS[batch.signal].FromString(batch.body)
        if batch.signal == "logs":
            self.requests.append(request)
        else:
            self.spans += items_of(request)

    def flush(self):
        if self.kills_before_answering:
            raise Killed


class Deliveries(Executor):
    """Stands in for the delivering thread. While the backend is down, rounds wait."""

    def __init__(self, backend):
        self._backend = backend
        self._waiting = deque()

    def submit(self, job, /, *arguments):
        self._waiting.append((future := Future(), job, arguments))
        return future

    def work(self):
        while self._backend.up and self._waiting:
            future, job, arguments = self._waiting.popleft()
            future.set_result(job(*arguments))


def records_of(requests):
    """Each record with its resource's attributes."""
    return [
        (record, {pair.key: pair.value.string_value for pair in group.resource.attributes})
        for request in requests
        for group in request.resource_logs
        for scope in group.scope_logs
        for record in scope.log_records
    ]


class Rig:
    def __init__(self, state_path, *paths, max_open=100, **options):
        self.now = 1000.0
        self.backend = Backend()
        self.notices = []
        self.follower = None
        self._state_path = state_path
        self._paths = [str(path) for path in paths]
        self._options = {"max_open": max_open, **options}
        self._cleanup = ExitStack()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        state = self._cleanup.enter_context(StateFolder(self._state_path, "backend", self.notices.append))
        self._deliveries = Deliveries(self.backend)
        rounds = CheckpointedBatches(self.backend, self._deliveries)
        self.follower = Follower(
            self._paths,
            OPTIONS,
            rounds,
            state=state,
            notify=self.notices.append,
            clock=lambda: self.now,
            **self._options,
        )
        self._cleanup.enter_context(closing(self.follower))
        return self

    def kill(self):
        self._cleanup.close()
        self.follower = None

    def kill_with_a_round_in_flight(self):
        """The backend gets the round but the follower never hears of it. It is set aside, and so must come again."""
        self.now += TICK_SECONDS
        self.follower.step()
        before = len(self.backend.requests)
        self.backend.kills_before_answering = True
        with suppress(Killed):
            self._deliveries.work()
        self.backend.kills_before_answering = False
        del self.backend.requests[before:]
        self.kill()

    def step(self, seconds=TICK_SECONDS):
        self.now += seconds
        self.follower.step()
        self._deliveries.work()

    def settle(self):
        """Run until all that can be sent has been."""
        for _ in range(2):
            for _ in range(4):
                self.step(0.2)
            while self.backend.up and (self.follower.behind or self.follower.unread_bytes):
                self.step(0 if self.follower.behind else 0.2)
        return self.bodies()

    def records(self):
        return records_of(self.backend.requests)

    def bodies(self):
        return [record.body.string_value for record, _ in self.records()]

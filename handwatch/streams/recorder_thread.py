"""The embedded recorder: a thread, so that a slow or failing store delays no alert."""

import logging
import threading
import time
from collections import deque
from collections.abc import Sequence

from handwatch.history.store import STORED_TOPICS, Store, StoreUnavailable
from handwatch.messages import Message
from handwatch.streams.vitals import Vitals

WRITE_EVERY_S = 0.5
# Many stations are written sooner, since a large write keeps the interpreter from the alerts for too long.
LOOK_EVERY_S, ENOUGH_TO_WRITE = 0.03, 200
MAX_WRITE = 5_000
MAX_HELD = 50_000  # of each kind, while the store is away
PLENTIFUL = ("forecasts", "alerts", "rejects", "health")  # held apart, so that they crowd out no motion
FLUSH_S = 1.2

log = logging.getLogger(__name__)


class RecorderThread:
    def __init__(self, store: Store) -> None:
        self.vitals = Vitals("recorder", hang_s=30.0)
        self._store = store
        self._lasting: deque[Message] = deque(maxlen=MAX_HELD)
        self._plentiful: deque[Message] = deque(maxlen=MAX_HELD)
        self._unwritten: list[Message] = []
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def submit(self, topic: str, messages: Sequence[Message]) -> None:
        if topic in STORED_TOPICS:
            queue = self._plentiful if topic in PLENTIFUL else self._lasting
            self.vitals.count_dropped(max(len(queue) + len(messages) - MAX_HELD, 0))
            queue.extend(messages)

    def close(self) -> None:
        self._closing.set()
        self._thread.join(FLUSH_S)
        if left := len(self._unwritten) + len(self._lasting) + len(self._plentiful):
            log.error("%d messages could not be stored", left)

    def _run(self) -> None:
        due = 0.0
        while not self._closing.wait(LOOK_EVERY_S):
            enough = len(self._plentiful) >= ENOUGH_TO_WRITE and not self.vitals.failure
            if enough or time.monotonic() >= due:
                due = self._write_all() + time.monotonic()
        self._write_all()
        self._store.close()

    def _write_all(self) -> float:
        """Returns how long to wait before the next write."""
        while True:
            for queue in (self._lasting, self._plentiful):
                count = min(len(queue), MAX_WRITE - len(self._unwritten))
                self._unwritten += [queue.popleft() for _ in range(count)]
            batch = self._unwritten
            try:
                self._store.write(batch)
            except StoreUnavailable as error:
                if not self.vitals.failure:
                    log.error("%s; alerts go on, and writing is retried", error)
                self.vitals.failure = str(error)
                return error.retry_after_s
            if batch and self.vitals.failure:
                log.info("the store is back")
                self.vitals.failure = ""
            self._unwritten = []
            self.vitals.count_batch(batch, time.time())
            if len(batch) < MAX_WRITE:
                return WRITE_EVERY_S

"""The Faust agent that runs a role, embedded or in a plant."""

import asyncio
import gc
import logging
import time
from collections.abc import AsyncIterable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import faust

from handwatch.messages import Message
from handwatch.stages.stage import Role
from handwatch.streams.vitals import Vitals

TICK_S = 0.02
MAX_WAITING = 50_000  # messages; past this the oldest are dropped
# A thread that is always busy takes the interpreter at each of an alert's calls into numpy.
REST_PER_WORK, LONGEST_REST_S = 8, 0.008

log = logging.getLogger(__name__)


class _ChannelsOnly(faust.App):
    """Faust's own consumer costs per message and acknowledges what it cannot decode, so we feed it."""

    logger = logging.getLogger("faust")

    class BootStrategy(faust.app.BootStrategy):
        enable_kafka = False
        enable_web = False
        enable_sensors = False

        def tables(self) -> list:  # type: ignore[type-arg]
            return []

    def _create_directories(self) -> None:
        """There are no tables, so nothing needs a folder."""


def make_app(name: str) -> faust.App:
    """Call inside the running loop, add the agents, then `await start_app(app)`."""
    return _ChannelsOnly(f"handwatch-{name}", web_enabled=False, loop=asyncio.get_running_loop())


async def start_app(app: faust.App) -> None:
    app.finalize()
    await app.start()
    app.flow_control.resume()


def calm_the_collector() -> None:
    """Call once all is loaded, so that no collection holds alerts up to search it."""
    gc.freeze()


class RoleAgent:
    """Takes whatever is waiting as one batch, runs the role on it, and publishes the results.

    `threaded` keeps a slow role off the event loop, for a process that also decides alerts. If the role
    raises, the agent answers nothing more, and `failed` is set so that the process can exit.
    """

    def __init__(
        self, app: faust.App, role: Role, publish: Callable[[list[Message]], None], threaded: bool = False
    ) -> None:
        self.role, self.vitals = role, Vitals(role.name)
        self.failed = asyncio.Event()
        self._publish = publish
        self._thread = ThreadPoolExecutor(1, role.name) if threaded else None
        self._waiting: list[Message] | None = None  # in the channel, and still growing
        self._idle = asyncio.Event()
        self._idle.set()
        self._channel = app.channel()
        app.agent(self._channel, name=role.name)(self._run)

    def submit(self, batch: Sequence[Message]) -> None:
        if self._waiting is None:
            self._waiting = []
            self._idle.clear()
            asyncio.ensure_future(self._channel.put(self._waiting))  # type: ignore[arg-type]  # noqa: RUF006
        self._waiting += batch
        if (surplus := len(self._waiting) - MAX_WAITING) > 0:
            del self._waiting[:surplus]
            self.vitals.count_dropped(surplus)

    async def idle(self) -> None:
        """Returns when all that was submitted has been answered, or the agent has failed."""
        await self._idle.wait()

    async def tick(self) -> None:
        """Lets time pass for the role, and shows that the agent is alive. Run it as a task."""
        while True:
            self.submit(())
            await asyncio.sleep(TICK_S)

    async def _run(self, batches: AsyncIterable[list[Message]]) -> None:
        async for batch in batches:
            self._waiting = None
            if not self.failed.is_set():
                try:
                    await self._answer(batch)
                except Exception as error:
                    log.exception("the %s agent failed", self.role.name)
                    self.vitals.failure = f"the agent failed: {error!r}"
                    self.failed.set()
            if self._waiting is None:
                self._idle.set()

    async def _answer(self, batch: list[Message]) -> None:
        began, skipped = time.time(), self.role.skipped
        if self._thread and batch:
            results = await asyncio.wrap_future(self._thread.submit(self.role.process, batch, began))
        else:
            results = self.role.process(batch, began)
        if results:
            self._publish(results)
        self.vitals.count_dropped(self.role.skipped - skipped)
        self.vitals.count_batch(batch, time.time())
        if self._thread and batch:
            await asyncio.sleep(min(REST_PER_WORK * (time.time() - began), LONGEST_REST_S))

"""What all bridges share: their orders, their pace, and how they come back after a fault."""

import asyncio
import contextlib
import math
import ssl
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import Any, Generic, TypeVar

from handwatch.errors import UserError
from handwatch.messages import Message
from handwatch.robots.orders import HandBack, Orders
from handwatch.settings import Station
from handwatch.settings.bridges import BridgeSection, VehicleSection

TICK_S = 0.02  # how late an expiry may be noticed
RETRY_S = 0.5
CONNECT_S = 3.0

Settings = TypeVar("Settings", bound=BridgeSection)
Send = Callable[[Sequence[Message]], None]


class Bridge(ABC, Generic[Settings]):
    """Passes one station's orders on to one robot. All its methods run on one event loop."""

    def __init__(self, name: str, station: Station, settings: Settings, source: str, send: Send) -> None:
        self.name = name
        self.station = station
        self.settings = settings
        self.source = source
        self.send = send
        self.orders = Orders(time.time(), station.guarded, _hand_back(station, settings))
        self.problem = ""  # for the log and the `health` topic
        self.stopped = False  # the robot is known to have been stopped
        self._news = asyncio.Event()

    async def open(self) -> None:
        """Takes what it needs from this machine. Raises UserError if it cannot."""

    @abstractmethod
    async def session(self) -> None:
        """Connects, and serves the robot until it raises or is cancelled."""

    async def run(self) -> None:
        while True:
            try:
                await self.session()
            except Exception as error:  # whatever one robot does, the others' bridges go on
                self.stopped = False
                self.problem = f"no connection: {str(error) or 'no answer'}"
            await asyncio.sleep(RETRY_S)

    def hear(self, message: Message, now: float) -> None:
        self.orders.hear(message, now)
        self.wake()

    def end(self) -> None:
        self.orders.end()
        self.stopped = False  # a release may be on its way, so it must be confirmed anew
        self.wake()

    def wake(self) -> None:
        self._news.set()

    async def tick(self) -> float:
        """The time, once there is news or a moment has passed."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(TICK_S):
                await self._news.wait()
        self._news.clear()
        return time.time()


class Stopwatch:
    """How long a condition has held without a break."""

    def __init__(self) -> None:
        self._since: float | None = None

    def seconds(self, holds: bool) -> float:
        now = time.monotonic()
        self._since = (self._since or now) if holds else None
        return now - (self._since or now)


async def together(*jobs: Coroutine[Any, Any, None]) -> None:
    """Runs endless jobs until one fails, and raises its error."""
    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(job)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


def tls_context(ca: Path | None, cert: Path | None = None, key: Path | None = None) -> ssl.SSLContext:
    """Verifies the server's certificate and name, against `ca` or else the system's authorities."""
    try:
        context = ssl.create_default_context(cafile=ca)
        if cert:
            context.load_cert_chain(cert, key, password="")  # never ask at the terminal
    except OSError as error:
        files = ", ".join(str(path) for path in (ca, cert, key) if path)
        raise UserError(f"{files}: {error.strerror}; name PEM files that have no passphrase") from None
    return context


def _hand_back(station: Station, settings: BridgeSection) -> HandBack:
    if not isinstance(settings, VehicleSection):
        return HandBack()
    if station.resume == "manual":
        return HandBack(math.inf)  # from the start, since a predecessor may have been waiting for a reset
    return HandBack(settings.resume_after_s, settings.hand_back_s)

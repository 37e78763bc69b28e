"""What every connection to the broker shares: its options, the partitioner and a bounded writer."""

import logging
import math
import os
import threading
import time
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import confluent_kafka
from confluent_kafka import Consumer, KafkaError, KafkaException, Producer

from handwatch.errors import UserError
from handwatch.messages import TOPICS, Message, encode
from handwatch.settings.plant import KafkaSettings

SERVERS_VARIABLE = "HANDWATCH_KAFKA_SERVERS"
USER_VARIABLE = "HANDWATCH_KAFKA_USER"
PASSWORD_VARIABLE = "HANDWATCH_KAFKA_PASSWORD"
MAX_BUFFERED_MESSAGES = 100_000
MAX_BUFFERED_KIB = 32_768
MAX_BUFFERED_S = 300
_COMPLAIN_EVERY_S = 30

log = logging.getLogger(__name__)


def servers_of(settings: KafkaSettings) -> str:
    """A container knows the broker by another name than its host does, yet shares the settings file."""
    return os.environ.get(SERVERS_VARIABLE) or settings.servers


class Complaints:
    """Keeps a client's latest errors, and logs each kind once in a while rather than at every retry."""

    _logged_at: ClassVar[dict[int, float]] = {}  # a process has several clients, and they fail together

    def __init__(self, settings: KafkaSettings, quiet: bool = False) -> None:
        self.by_code: dict[int, str] = {}
        self._servers = servers_of(settings)
        self._quiet = quiet

    def __call__(self, error: KafkaError) -> None:
        code, now = error.code(), time.monotonic()
        self.by_code[code] = error.str()
        if self._quiet or code == KafkaError._ALL_BROKERS_DOWN:  # which only follows its cause
            return
        if now - self._logged_at.get(code, -math.inf) >= _COMPLAIN_EVERY_S:
            self._logged_at[code] = now
            log.warning("Kafka at %s: %s", self._servers, error.str())


def client_options(settings: KafkaSettings, complaints: Complaints | None = None) -> dict[str, Any]:
    options: dict[str, Any] = {
        "bootstrap.servers": servers_of(settings),
        "client.id": "handwatch",
        "security.protocol": ("SASL_" if settings.sasl else "") + ("SSL" if settings.tls else "PLAINTEXT"),
        "allow.auto.create.topics": False,  # the broker's default would give them the wrong partitions
        "enable.metrics.push": False,
        "socket.nagle.disable": True,
        "socket.keepalive.enable": True,
        "reconnect.backoff.max.ms": 500,
        "retry.backoff.max.ms": 500,
        "topic.metadata.refresh.interval.ms": 5000,
        "log_level": 2,
        "error_cb": complaints or Complaints(settings),
    }
    files = {"ca": settings.ca_file, "certificate": settings.cert_file, "key": settings.key_file}
    for kind, path in files.items():
        if path:
            options[f"ssl.{kind}.location"] = str(path.resolve(strict=True))
    if settings.sasl:
        options["sasl.mechanism"] = settings.sasl
        for option, variable in (("sasl.username", USER_VARIABLE), ("sasl.password", PASSWORD_VARIABLE)):
            if not os.environ.get(variable):
                raise UserError(f"kafka.sasl is set, but the environment has no {variable}; set it")
            options[option] = os.environ[variable]
    return options


def connect(kind: type, options: dict[str, Any]) -> Any:
    """A Producer, Consumer or AdminClient. It reaches the broker later, by itself."""
    try:
        return kind(options)
    except KafkaException as error:
        raise UserError(f"kafka: {error.args[0].str()}; check the [kafka] table and its files") from None


def make_consumer(settings: KafkaSettings, group: str, options: Mapping[str, Any] | None = None) -> Consumer:
    """A consumer that commits only when told to."""
    chosen = {
        "group.id": settings.named(group),
        "enable.auto.commit": False,
        "enable.auto.offset.store": False,
        "auto.offset.reset": "latest",
        "isolation.level": "read_uncommitted",
        "fetch.wait.max.ms": 100,  # a newly assigned partition waits for the fetch under way
        "fetch.error.backoff.ms": 100,
        "fetch.queue.backoff.ms": 5,
        "queued.min.messages": 20_000,
        "queued.max.messages.kbytes": 8192,
        **(options or {}),
    }
    consumer: Consumer = connect(Consumer, client_options(settings) | chosen)
    return consumer


def take_waiting(consumer: Consumer, timeout_s: float, limit: int) -> list[confluent_kafka.Message]:
    """Waits for a first record only; `consume` alone would wait to fill its batch."""
    first = consumer.poll(timeout_s)
    return [] if first is None else [first, *consumer.consume(limit - 1, 0)]


def partition_of(station: str, partitions: int) -> int:
    """Where Java's default partitioner puts a station, and so where every writer must."""
    return confluent_kafka.murmur2(station.encode(), partitions)


class Writer:
    """Sends messages in order and once each, from any thread. What it gives up on, it counts."""

    def __init__(
        self, settings: KafkaSettings, give_up_s: float | None = MAX_BUFFERED_S, gather_s: float = 0
    ) -> None:
        """With `gather_s`, messages wait so long for company, since the broker's cost is per request."""
        self.dropped = 0
        self._names = {topic: settings.named(topic) for topic in TOPICS}
        self._complaints = Complaints(settings)
        self._lock = threading.Lock()
        self._options = client_options(settings, self._complaints) | {
            "partitioner": "murmur2_random",
            "enable.idempotence": True,
            "linger.ms": 1000 * gather_s,
            "queue.buffering.max.messages": MAX_BUFFERED_MESSAGES,
            "queue.buffering.max.kbytes": MAX_BUFFERED_KIB,
            "message.timeout.ms": int((give_up_s or 0) * 1000),  # 0: never
            "delivery.report.only.error": True,
            "on_delivery": self._on_failure,
        }
        self._producer: Producer = connect(Producer, self._options)

    def send(self, messages: Iterable[Message]) -> None:
        with self._lock:
            for message in messages:
                try:
                    self._producer.produce(self._names[message.topic], encode(message), message.station)
                except BufferError:
                    self._on_failure(KafkaError(KafkaError._QUEUE_FULL, "the buffer is full; dropping"))
                except KafkaException as error:
                    self._on_failure(error.args[0])
                    if error.args[0].code() == KafkaError._FATAL:
                        self._abandon()
                        self._producer = connect(Producer, self._options)
            try:
                self._producer.poll(0)
            except KafkaException as error:  # a fatal one; the next message gets a new producer
                self._complaints(error.args[0])

    def unacknowledged(self, wait_s: float = 0) -> int:
        """How many messages are still on their way after up to `wait_s`."""
        with self._lock:
            return self._flush(wait_s)

    def close(self, wait_s: float = 1) -> None:
        if self.unacknowledged(wait_s):
            with self._lock:
                self._abandon()

    def _abandon(self) -> None:
        self._producer.purge()
        self._flush(0.2)

    def _flush(self, wait_s: float) -> int:
        try:
            return self._producer.flush(wait_s)
        except KafkaException as error:  # a fatal one, such as no right to write at all
            self._complaints(error.args[0])
            return len(self._producer)

    def _on_failure(self, error: KafkaError | None, _: object = None) -> None:
        if error:
            self.dropped += 1
            self._complaints(error)

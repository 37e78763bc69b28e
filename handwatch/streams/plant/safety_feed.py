"""Feeds the safety role the newest samples. It commits nothing, since it never goes back."""

import contextlib
import time
from collections.abc import Mapping
from typing import Any, ClassVar

from confluent_kafka import OFFSET_END, KafkaException
from confluent_kafka import Message as Record

from handwatch.links.kafka_clients import Writer
from handwatch.messages import Forecast, Keypoints, Message, Position, Reject, RobotState
from handwatch.settings import Site
from handwatch.settings.plant import KafkaSettings
from handwatch.stages.safety import SafetyRole
from handwatch.streams.plant.feed import SESSION_MS, Feed

BATCH_BUDGET_S = 0.04  # a batch that would take longer is thinned
NEVER_THINNED = 100  # messages
MAX_BACKLOG = 20_000  # messages still at the broker; more are not worth fetching
GATHER_FORECASTS_S = 0.02
_LOOK_EVERY_S = 0.5


class SafetyFeed(Feed):
    consumer_options: ClassVar[Mapping[str, Any]] = {"max.poll.interval.ms": SESSION_MS}
    first_offset = OFFSET_END
    hang_s = 2.0
    exit_s = 8.0  # by then the consumer has left its group, so the stations need not wait for a time-out

    def __init__(self, site: Site, kafka: KafkaSettings) -> None:
        super().__init__(site, kafka, SafetyRole(site), Writer(kafka))
        # Forecasts are most of what is written, and no alert should queue behind them.
        self._forecasts = Writer(kafka, gather_s=GATHER_FORECASTS_S)
        self._capacity = float(self.batch_limit)
        self._size, self._began, self._looked = 0, 0.0, 0.0
        self._undelivered = 0

    def make_batch(self, records: list[Record]) -> list[Message]:
        now = time.time()
        batch = [self.read(record, now) for record in records]
        if rejects := [message for message in batch if type(message) is Reject]:
            self.writer.send(rejects)  # analysis reads some of the same topics, and leaves this to safety
        if len(batch) > self._capacity:
            batch = newest_samples(batch)
            self.vitals.count_dropped(len(records) - len(batch))
        self._size, self._began = len(batch), time.monotonic()
        return batch

    def publish(self, results: list[Message]) -> None:
        self.writer.send([result for result in results if type(result) is not Forecast])
        self._forecasts.send([result for result in results if type(result) is Forecast])

    def answered(self) -> None:
        now = time.monotonic()
        if self._size >= NEVER_THINNED / 2:  # a smaller batch shows only the fixed cost of a call
            self._capacity = max(NEVER_THINNED, BATCH_BUDGET_S * self._size / max(now - self._began, 1e-6))
        if now - self._looked >= _LOOK_EVERY_S:
            self._looked = now
            self._skip_backlog()
            dropped = self.writer.dropped + self._forecasts.dropped
            lost, self._undelivered = dropped - self._undelivered, dropped
            self.problem = f"the broker did not take {lost} results; see the log" if lost else ""

    def leave(self) -> None:
        self.writer.send(self.role.finish(time.time()))
        super().leave()
        self._forecasts.close(0.1)

    def _skip_backlog(self) -> None:
        behind = []
        for place in self.consumer.position(self.places(self.partitions)):
            _, end = self.consumer.get_watermark_offsets(place, cached=True)
            if 0 <= place.offset < end:
                behind.append((place, end - place.offset))
        if sum(count for _, count in behind) > MAX_BACKLOG:
            for place, count in behind:
                place.offset += count
                with contextlib.suppress(KafkaException):  # it is being revoked
                    self.consumer.seek(place)
                    self.vitals.count_dropped(count)


def newest_samples(batch: list[Message]) -> list[Message]:
    """The last sample of each hand, robot and camera, with every signal, lost hand and reject, in order."""
    kept: dict[object, Message] = {}
    for index, message in enumerate(batch):
        stream: object = index
        if type(message) is Position:
            stream = (message.station, message.person, message.hand, message.position is None)
        elif type(message) is RobotState:
            stream = (message.station, message.robot)
        elif type(message) is Keypoints:
            stream = message.station
        kept.pop(stream, None)
        kept[stream] = message
    return list(kept.values())

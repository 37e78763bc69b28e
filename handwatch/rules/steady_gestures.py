"""Follows every hand in view, whoever's it is, and says what each shows steadily."""

import math

from msgspec import Struct

from handwatch.messages import CommandName, GestureName, Hand
from handwatch.settings.gestures import GestureSettings

# From one frame to the next a hand keeps its size and stays near, in palm lengths.
MAX_GROWTH = 1.5
MAX_STEP = 1.2
MAX_SPEED = 5.0
# A frame that disagrees undoes this many that agreed, so a flickering guess never becomes steady.
DOUBT = 3.0
MAX_CREDIT_S = 0.25  # so that a gesture is let go as quickly however long it was held
EPSILON_S = 1e-4  # recordings round their times


class Sighting(Struct, frozen=True, gc=False):
    """One hand in one frame."""

    gesture: GestureName
    command: CommandName | None
    confidence: float
    centre: complex  # of the palm: x + iy
    size: float  # the palm's length
    hand: Hand | None
    person: str | None


class FollowedHand:
    __slots__ = ("candidate", "command", "gesture", "held_s", "latest", "name", "seen_at")

    def __init__(self, first: Sighting, t: float) -> None:
        self.latest = self.candidate = first
        self.name: tuple[Hand, str | None] = first.hand or "right", first.person  # in gesture messages
        self.seen_at = t
        self.held_s = 0.0
        self.gesture: GestureName = "none"  # the steady one
        self.command: CommandName | None = None

    def distance_to(self, sighting: Sighting, t: float) -> float:
        """In palm lengths; infinite if it cannot be this hand."""
        last = self.latest
        if last.hand != sighting.hand or last.person != sighting.person:
            return math.inf
        if not last.size / MAX_GROWTH < sighting.size < last.size * MAX_GROWTH:
            return math.inf
        distance = abs(sighting.centre - last.centre) / last.size
        return distance if distance <= MAX_STEP + MAX_SPEED * (t - self.seen_at) else math.inf

    def see(self, sighting: Sighting, t: float, interval: float, settings: GestureSettings) -> bool:
        """Whether the steady gesture changed. `interval` is the time between frames."""
        elapsed, before, candidate = t - self.seen_at, self.gesture, self.candidate
        self.latest, self.seen_at = sighting, t
        if sighting.gesture == candidate.gesture and sighting.command == candidate.command:
            self.held_s += min(elapsed, interval)  # frames that missed the hand earn nothing
            if self.held_s + EPSILON_S >= _hold_s(sighting.command, settings):
                self.gesture, self.command = sighting.gesture, sighting.command
            if self.gesture == sighting.gesture:
                self.held_s = min(self.held_s, settings.hold_s, MAX_CREDIT_S)
        else:
            self.held_s -= DOUBT * elapsed
            if self.held_s <= EPSILON_S or candidate.gesture == "none":
                self.candidate, self.held_s = sighting, 0.0
                self.gesture, self.command = "none", None
        return self.gesture != before


def _hold_s(command: CommandName | None, settings: GestureSettings) -> float:
    if command == "stop":
        return settings.stop_hold_s
    return settings.start_hold_s if command == "start" else settings.hold_s


def match(hands: list[FollowedHand], sightings: list[Sighting], t: float) -> list[FollowedHand | None]:
    """For each sighting the hand that it continues, nearest pairs first, or None for a new hand."""
    if len(hands) == len(sightings) == 1:
        return [hands[0] if hands[0].distance_to(sightings[0], t) < math.inf else None]
    found: list[FollowedHand | None] = [None] * len(sightings)
    pairs = [
        (hand.distance_to(sighting, t), row, column)
        for row, hand in enumerate(hands)
        for column, sighting in enumerate(sightings)
    ]
    for distance, row, column in sorted(pairs):
        if distance < math.inf and found[column] is None and hands[row] not in found:
            found[column] = hands[row]
    return found

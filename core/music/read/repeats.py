"""The order in which a player takes a score's measures."""

import re
from dataclasses import dataclass, field
from typing import Self
from xml.etree.ElementTree import Element

from core.music.read.draft import check_size


@dataclass
class Signs:
    """The repeat signs of one measure."""

    opens: bool = False
    plays: int = 0
    """At a closing repeat sign, how often the passage is played in all."""
    ending: set[int] = field(default_factory=set)
    """The passes on which it is played, if it lies under a volta bracket."""
    jumps: set[str] = field(default_factory=set)

    @classmethod
    def of_part(cls, part: Element) -> list[Self]:
        measures, bracket = [], set[int]()
        for measure in part.findall("measure"):
            signs = cls()
            endings = measure.findall("barline/ending")
            for ending in endings:
                if ending.get("type") == "start":
                    bracket = set(map(int, re.findall(r"\d{1,3}", ending.get("number", ""))))
            signs.ending = bracket
            for repeat in measure.findall("barline/repeat"):
                times = repeat.get("times", "")
                if repeat.get("direction") == "forward":
                    signs.opens = True
                else:
                    signs.plays = int(times) if times.isdecimal() else max(bracket, default=1) + 1
            if signs.plays or any(ending.get("type") != "start" for ending in endings):
                bracket = set()
            for sound in measure.iter("sound"):
                signs.jumps |= {name for name, value in sound.items() if value != "no"}
            measures.append(signs)
        return measures


def playing_order(measures: list[Signs]) -> list[int]:
    """A closing sign returns to the last opening sign, or to the end of the repeat before it.

    After da capo or dal segno, repeats are not taken again.
    """

    def marked(name: str, start: int = 0) -> int | None:
        return next((i for i in range(start, len(measures)) if name in measures[i].jumps), None)

    order: list[int] = []
    index, opening, turn, jumped = 0, 0, 1, False
    while index < len(measures):
        signs = measures[index]
        leaves_bracket = index > opening and measures[index - 1].ending and not signs.ending
        if index != opening and (signs.opens or leaves_bracket):
            opening, turn = index, 1
        if signs.ending and (_returns(measures, index) if jumped else turn not in signs.ending):
            index += 1
            continue
        order.append(index)
        check_size(0, len(order) * 10 // 11)  # some bars are written as two measures
        if jumped and "fine" in signs.jumps:
            break
        if jumped and "tocoda" in signs.jumps:
            index = marked("coda", index + 1) or index + 1
        elif not jumped and turn < signs.plays:
            index, turn = opening, turn + 1
        elif not jumped and signs.jumps & {"dacapo", "dalsegno"}:
            index, jumped = (marked("segno") or 0) if "dalsegno" in signs.jumps else 0, True
        else:
            index += 1
            if signs.plays and not signs.ending:
                opening, turn = index, 1
    return order


def _returns(measures: list[Signs], index: int) -> bool:
    """Whether the bracket over this measure closes with a repeat sign."""
    return any(signs.plays for signs in measures[index:] if signs.ending is measures[index].ending)

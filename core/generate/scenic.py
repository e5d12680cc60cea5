"""Vary a theme with Variation Markov: take the scenic route through some of its bars."""

import heapq
from functools import lru_cache

import numpy as np

from core.generate.loop import OnProgress
from core.generate.measures import MOST_SHARED, in_place_of, theme_of
from core.generate.request import Request
from core.models.markov import PITCH_BITS, PITCHES, TWELFTH, Markov, centre_of, states_of
from core.models.remi import Measure, measures_of
from core.music.metre import Ints
from core.music.notes import Notes, between, edited, make_notes, places
from core.music.piece import Piece

P, Q = 0.5, 0.5
"""The chances that a shorter route is accepted, and that a bar with a route is replaced."""
WALKS = 3


class Graph:
    """A model's tables, laid out for searching. States are known by their indices."""

    def __init__(self, model: Markov) -> None:
        tables = {name: t.cpu().numpy().astype(np.int64) for name, t in model.state_dict().items()}
        self.states, self.targets, self.rows = tables["states"], tables["targets"], tables["rows"]
        self.places, self.weights = self.states >> PITCH_BITS, 1 / tables["seen"]
        self.edges, self.contexts, self.voices = (
            np.r_[0, tables[name].cumsum()] for name in ("degrees", "choices", "voices")
        )
        self.sources = np.repeat(np.arange(len(self.states)), tables["degrees"])

    def find(self, state: int) -> int | None:
        index = int(self.states.searchsorted(state))
        return index if state in self.states[index : index + 1] else None

    def scenic_path(self, start: int, goal: int, rng: np.random.Generator) -> list[int] | None:
        """The states between two, by Dijkstra's search, except that a shorter route to a state
        is accepted only by chance. An edge is the shorter, the more often it was seen."""
        leads = self._leading_to(goal)
        distances, before = np.full(len(self.states), np.inf), np.full(len(self.states), -1)
        queue = [(0.0, start)] if leads[start] else []
        while queue:
            distance, state = heapq.heappop(queue)
            if state == goal:
                path = []
                while (state := int(before[state])) not in (start, -1):
                    path.append(state)
                return path[::-1]
            if distance > distances[state]:
                continue
            edges = slice(self.edges[state], self.edges[state + 1])
            targets, routes = self.targets[edges], distance + self.weights[edges]
            known = distances[targets]
            lucky = (known == np.inf) | (rng.random(len(targets)) < P)
            taken = leads[targets] & (routes < known) & lucky
            targets, routes = targets[taken], routes[taken]
            distances[targets], before[targets] = routes, state
            for entry in zip(routes.tolist(), targets.tolist(), strict=True):
                heapq.heappush(queue, entry)
        return None

    def walk(self, like: int, stop: int, rng: np.random.Generator) -> list[int]:
        """Random steps, up to a place in the bar, from the known state that is most like this."""
        unlike = np.bitwise_count((self.states ^ like) & PITCHES)
        unlike = unlike + 32 * np.abs(self.places - (like >> PITCH_BITS))
        state = int(
            np.where(np.diff(self.edges) > 0, unlike + rng.random(len(unlike)), np.inf).argmin()
        )
        path = []
        while len(edges := np.arange(self.edges[state], self.edges[state + 1])):
            seen = 1 / self.weights[edges]
            state = int(self.targets[rng.choice(edges, p=seen / seen.sum())])
            path += [state] if like >> PITCH_BITS < self.places[state] < stop else []
        return path

    def context(self, state: int, rng: np.random.Generator) -> Ints:
        chosen = rng.integers(self.contexts[state], self.contexts[state + 1])
        return self.rows[self.voices[chosen] : self.voices[chosen + 1]]

    def _leading_to(self, goal: int) -> np.ndarray:
        """No other state is worth a visit. Edges run forwards, so one sweep back finds them."""
        leads = np.arange(len(self.states)) == goal
        firsts = self.edges[self.places.searchsorted(np.arange(self.places[goal] + 1))]
        for first, last in zip(firsts[-2::-1], firsts[::-1], strict=False):
            leads[self.sources[first:last][leads[self.targets[first:last]]]] = True
        return leads


graph_of = lru_cache(maxsize=1)(Graph)


def write_scenic(
    model: Markov, request: Request, rngs: list[np.random.Generator], report: OnProgress
) -> list[Piece]:
    varier, pieces = _Varier(graph_of(model), theme_of(request)), []
    for rng in rngs:
        pieces.append(varier.vary(rng))
        report(len(pieces) / len(rngs))
    return pieces


class _Varier:
    def __init__(self, graph: Graph, theme: Piece) -> None:
        self.graph, self.theme, self.centre = graph, theme, centre_of(theme)
        measures = measures_of(theme)
        ticks, states, *_ = states_of(theme, measures)
        self.bars = [
            (measure, notes, states[slice(*ticks.searchsorted([measure.start, measure.stop]))])
            for measure in measures
            if len(notes := between(theme.notes, measure.start, measure.stop))
        ]
        # An octave, at the least, so that every pitch class has a place.
        low, high = theme.notes["pitch"].min(), theme.notes["pitch"].max()
        self.low = min(low, high - 11) if high > self.centre else low
        self.high = max(high, self.low + 11)

    def vary(self, rng: np.random.Generator) -> Piece:
        written = [self._scenic(*bar, rng) for bar in self.bars]
        # The graph has no route through most bars of an unusual theme, which would stay a copy.
        counts = np.array(
            [_overlap(bar[1], new) for bar, new in zip(self.bars, written, strict=True)]
        )
        for turn, index in enumerate(
            np.r_[*(rng.permutation(len(written)) for _ in range(WALKS + 1))]
        ):
            if 2 * counts[:, 0].sum() <= MOST_SHARED * counts[:, 1].sum():
                break
            measure, notes, states = self.bars[index]
            opening = notes[notes["onset"] == notes["onset"][0]]
            if turn >= WALKS * len(written):  # the bars' first chords are nearly all that there is
                opening = _revoiced(opening, rng)
            end = (measure.stop - measure.origin) // TWELFTH
            path = self.graph.walk(states[0], end, rng) if len(states) else []
            written[index] = self._along(path, measure, notes, opening, measure.stop, rng)
            counts[index] = _overlap(notes, written[index])
        return in_place_of(self.theme, np.concatenate(written))

    def _scenic(
        self, measure: Measure, notes: Notes, states: Ints, rng: np.random.Generator
    ) -> Notes:
        """With the bar's first and last states kept, if there is a route between them."""
        if len(states) < 2 or rng.random() >= Q:
            return notes
        start, goal = self.graph.find(states[0]), self.graph.find(states[-1])
        if (
            start is None
            or goal is None
            or (path := self.graph.scenic_path(start, goal, rng)) is None
        ):
            return notes
        kept = notes[np.isin(notes["onset"], notes["onset"][[0, -1]])]
        return self._along(path, measure, notes, kept, notes["onset"][-1], rng)

    def _along(
        self,
        path: list[int],
        measure: Measure,
        old: Notes,
        notes: Notes,
        stop: int,
        rng: np.random.Generator,
    ) -> Notes:
        """Add a context of each state, within the theme's register and at its level."""
        for state in path:
            tick = measure.origin + self.graph.places[state] * TWELFTH
            pitches, left = self.graph.context(state, rng).T
            pitches = pitches + self.centre
            pitches += 12 * ((self.low - pitches + 11) // 12).clip(0)
            pitches -= 12 * ((pitches - self.high + 11) // 12).clip(0)
            sounding = notes[(notes["onset"] < tick) & (notes["onset"] + notes["length"] > tick)]
            struck = (left > 0) | ~np.isin(pitches % 12, sounding["pitch"] % 12)
            struck &= old["onset"][0] < tick < stop
            lengths = np.minimum(np.abs(left) * TWELFTH, measure.stop - tick)[struck]
            new = make_notes(
                np.full(struck.sum(), tick), lengths, pitches[struck], old["velocity"].mean()
            )
            notes = np.r_[notes, new]
        return notes


def _revoiced(chord: Notes, rng: np.random.Generator) -> Notes:
    """Half of it, with its top note. A lone note moves an octave towards the middle."""
    if len(chord) == 1:
        return edited(chord, pitch=chord["pitch"] + (12 if chord["pitch"][0] < 66 else -12))
    return np.r_[chord[:1], rng.permutation(chord[1:])[: len(chord) // 2 - 1]]


def _overlap(old: Notes, new: Notes) -> tuple[int, int]:
    """The notes that they share, and those that they have together."""
    return len(np.intersect1d(places(old), places(new))), len(old) + len(np.unique(places(new)))

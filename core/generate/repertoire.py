"""The styles that a studio model can write: its own, and those that the user has taught it."""

from core.generate.checks import check_choice
from core.generate.habits import Style
from core.generate.loop import OnProgress
from core.learn.library import own_styles
from core.models.contents import Contents
from core.models.exported import Stepper
from core.styles import EMOTIONS, PIANISTS, STYLES, UNPEDALLED

GUIDANCE = dict.fromkeys(STYLES, 1.5) | dict.fromkeys(EMOTIONS, 2.0) | dict.fromkeys(PIANISTS, 3.0)
"""Mode, tempo and density all but settle a mood. A pianist's style lies in the notes themselves."""


class Repertoire:
    def __init__(self, weights: Contents, on_refitting: OnProgress) -> None:
        self.weights, self._on_refitting = weights, on_refitting
        self._taught: dict[str, tuple[Style, Stepper]] = {}

    def style(self, name: str) -> Style:
        if name in self.weights.habits:
            return Style(name, name, self.weights.habits[name], name not in UNPEDALLED)
        check_choice("style", name, (*self.weights.habits, *own_styles()))
        if name not in self._taught:
            from core.learn.taught import taught
            from core.models.steps import stepper_of

            model, nearest, habits = taught(name, self.weights, self._on_refitting)
            style = Style(name, nearest, habits, nearest not in UNPEDALLED)
            self._taught[name] = style, stepper_of(model)
        return self._taught[name][0]

    def voice(self, name: str) -> tuple[Stepper, float]:
        """The model for a style that has been asked for, or for none, and its guidance."""
        if name in self._taught:
            return self._taught[name][1], 1
        return self.weights.stepper, GUIDANCE.get(name, 1)

"""The gaits that a creature has learned, each with a button that plays it."""

from typing import Any

from ..addon.physics import gaits
from ..addon.properties import chosen_character
from ..planning_core.errors import InputError
from ..planning_core.physics.learning.records import Study
from .base import SidebarPanel
from .sidebar import draw_message


class MOTIONWRIGHT_PT_gaits(SidebarPanel):
    bl_label = "Gaits"
    bl_parent_id = "MOTIONWRIGHT_PT_task"

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.scene.motionwright.task == "LEARN" and chosen_character(context) is not None

    def draw(self, context: Any) -> None:
        character: Any = chosen_character(context)
        try:
            learned = gaits.read(character)
        except InputError as error:
            draw_message(self.layout, context, str(error), "ERROR")
        else:
            if not learned:
                self.layout.label(text="Nothing learned yet")
                return
            for study in reversed(learned.studies):
                self._draw_study(study, learned.metre)
        self.layout.operator("motionwright.clear_gaits", icon="TRASH")

    def _draw_study(self, study: Study, metre: float) -> None:
        column = self.layout.column(align=True)
        column.label(text=f"{study.objective.title()}, seed {study.seed}: {study.trials} trials")
        for number, gait in enumerate(study.gaits, 1):
            text = "{speed:.2f} m/s, cost {cost:.2f}".format(**gaits.figures(gait, metre))
            button: Any = column.operator("motionwright.learn", text=f"{number}:  {text}", icon="PLAY")
            button.objective, button.seed, button.gait, button.trials = (
                study.objective.upper(),
                study.seed,
                number,
                0,
            )

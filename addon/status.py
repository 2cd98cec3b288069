"""What the sidebar says about the plan under way, or the last one. It is not saved with the file."""

from dataclasses import dataclass

import bpy

from ..planning_core.progress import Progress


@dataclass
class Status:
    progress: Progress | None = None
    message: str = ""
    failed: bool = False
    checked: str = ""  # the character that the findings are about
    findings: tuple[str, ...] = ()


current = Status()


def show_progress(progress: Progress | None) -> None:
    current.progress = progress
    if workspace := bpy.context.workspace:
        workspace.status_text_set(
            progress and f"Motionwright: {progress.stage}, {progress.fraction:.0%}. Esc cancels."
        )
    redraw("UI")


def conclude(message: str, failed: bool) -> None:
    current.message, current.failed = message, failed
    redraw("UI", "WINDOW")


def redraw(*region_types: str) -> None:
    """Redrawing a heavy viewport takes longer than planning, so progress redraws only the sidebar."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            for region in area.regions if area.type == "VIEW_3D" else ():
                if region.type in region_types:
                    region.tag_redraw()

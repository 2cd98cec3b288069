"""The mannequin's level walk against two captured walks from the public test data, with a plot."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

from support.gait import CAPTURED_WALKS, CYCLE, Cycle, captured_cycle, likeness, planned_cycle

ROOT = Path(__file__).resolve().parents[1]
JOINTS = {"hip": "Hip flexion (thigh from the vertical)", "knee": "Knee flexion"}


def plot(planned: Cycle, captured: dict[str, Cycle], path: Path) -> None:
    figure = Figure(figsize=(8, 3.1), layout="constrained")
    for axes, (joint, title) in zip(figure.subplots(1, 2), JOINTS.items(), strict=True):
        axes.axvspan(0, 100 * planned.stance, color="0.94", label=f"Planned stance ({planned.stance:.0%})")
        axes.plot(
            100 * CYCLE, getattr(planned, joint), color="#c8401e", linewidth=2.4, label="Planned", zorder=3
        )
        for (name, cycle), style in zip(captured.items(), ("--", ":"), strict=True):
            axes.plot(100 * CYCLE, getattr(cycle, joint), style, color="#24496e", label=name)
        axes.set(xlim=(0, 100), xlabel="% of the stride, from heel strike", ylabel="degrees")
        axes.set_title(title, fontsize=11)
        axes.spines[["top", "right"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", type=Path, default=ROOT / "docs/images/gait.png")
    options = parser.parse_args()
    planned, captured = planned_cycle(), {name: captured_cycle(name) for name in CAPTURED_WALKS}
    figures = {
        name: {"stance": round(cycle.stance, 3), "leg_lengths_s": round(cycle.speed, 2)}
        for name, cycle in {"planned": planned, **captured}.items()
    }
    for name, cycle in captured.items():
        for joint in JOINTS:
            correlation, ratio = likeness(getattr(planned, joint), getattr(cycle, joint))
            figures[name] |= {
                f"{joint}_correlation": round(correlation, 3),
                f"{joint}_range_ratio": round(ratio, 2),
            }
    plot(planned, captured, options.plot)
    print(json.dumps({"benchmark": "gait", **figures}))


if __name__ == "__main__":
    main()

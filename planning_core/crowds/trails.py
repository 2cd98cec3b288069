"""What a simulation gives: where each of N agents is on each of F frames."""

from dataclasses import dataclass

from ..arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Trails:
    """Lengths are the World's metres. Agents come in the order of their groups."""

    fps: float
    positions: Floats  # (F, N, 3) float32. On the ground, which has steps; of one that flies, its middle.
    headings: Floats  # (F, N) float32, the way it faces, from +X about +Z, without jumps of a whole turn
    groups: Ints  # (N,)
    looks: Ints  # (N,) which of its group's characters it is
    sizes: Floats  # (N,) against that character
    radii: Floats  # (N,)
    arrivals: Ints  # (N,) the frame from which it is at its goal, counted from 0, or -1
    ends: Ints  # (N,) the frame from which it is gone, or F. Its position then stays.
    warnings: tuple[str, ...] = ()

    @property
    def frames(self) -> int:
        return len(self.positions)

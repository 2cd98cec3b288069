"""Drive a task's steps as the modal operator does, and find out where the processor's time goes."""

import re
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FrameType

PARTS = "load", "read", "plan", "verify", "write"
# A moment counts for the first of these that matches a file on the stack, and otherwise for "plan".
_FILES = {
    "load": r"<frozen importlib|/warm_up\.py|/addon/loading\.py",
    "verify": r"/(verification|baking/playback|stand_in)\.py",
    "write": r"/addon/(baking/|crowds/(instances|copies|replacing)|shots/(writing|tracks))",
    "read": r"/addon/(\w+/)?(reading|rig|obstacles|recording|timeline|analysis|traffic|survey|figures|places"
    r"|surroundings|surface|slicing|signatures|checkup)\.py",
}
_SAMPLE_SECONDS = 0.004

Stack = tuple[CodeType, ...]  # from the outside in
Samples = Counter[Stack]  # seconds


class Stopwatch:
    """Attributes: `steps` has the samples of each step, and `stages` what the status bar said before it."""

    def __init__(self, steps: Iterator) -> None:
        """Run the steps to their end."""
        self.steps, self.stages, self._stack = [Samples()], ["Starting"], ()
        self._then = time.process_time()
        signal.signal(signal.SIGALRM, self._sample)
        signal.setitimer(signal.ITIMER_REAL, _SAMPLE_SECONDS, _SAMPLE_SECONDS)
        try:
            for progress in steps:
                self._charge()
                self.steps.append(Samples())
                self.stages.append(progress.stage)
            self._charge()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)

    def _sample(self, _: int, frame: FrameType | None) -> None:
        """Python delivers a signal only when a native call returns, so samples differ in their weight."""
        codes = []
        if frame and frame.f_lineno == frame.f_code.co_firstlineno:
            frame = frame.f_back  # a handler that Blender has just called is not what took the time
        while frame and frame.f_code.co_filename != __file__:
            codes.append(frame.f_code)
            frame = frame.f_back
        if codes:
            self._stack = tuple(reversed(codes))
            self._charge()

    def _charge(self) -> None:
        before, self._then = self._then, time.process_time()
        self.steps[-1][self._stack] += self._then - before

    def figures(self) -> dict[str, float | str]:
        """Return the seconds in all, of each part and of the longest step, and where that step was."""
        parts = dict.fromkeys(PARTS, 0.0)
        for stack, seconds in self._all().items():
            parts[_part(stack)] += seconds
        longest = self._longest_first()[0]
        seconds = {"total": sum(parts.values()), **parts, "step": self.steps[longest].total()}
        return {name: round(value, 3) for name, value in seconds.items()} | {"in": self.stages[longest]}

    def profile(self, longer_than: float) -> Iterator[str]:
        """Yield the lines of a call tree for the whole, and of one for the longest step of each stage."""
        yield from _tree(whole := self._all(), 0.03 * whole.total())
        counts = Counter(
            stage for stage, step in zip(self.stages, self.steps, strict=True) if step.total() > longer_than
        )
        for index in self._longest_first():
            if count := counts.pop(stage := self.stages[index], 0):
                yield f'The longest of {count} long steps in "{stage}":'
                yield from _tree(self.steps[index], 0.15 * self.steps[index].total())

    def _all(self) -> Samples:
        whole = Samples()
        for step in self.steps:
            whole.update(step)
        return whole

    def _longest_first(self) -> list[int]:
        return sorted(range(len(self.steps)), key=lambda index: -self.steps[index].total())


def _part(stack: Stack) -> str:
    files = " ".join(code.co_filename for code in stack)
    return next((part for part, pattern in _FILES.items() if re.search(pattern, files)), "plan")


def _tree(samples: Samples, least: float) -> Iterator[str]:
    """List the package's own functions that take some seconds. Mere go-betweens are left out."""
    totals, package = Counter[tuple[str, ...]](), sys.modules["motionwright"].__path__[0]
    for stack, seconds in samples.items():
        own = (code for code in stack if code.co_filename.startswith(package))
        names = tuple(f"{Path(code.co_filename).stem}.{code.co_name}" for code in own)
        for depth in range(len(names) + 1):
            totals[names[:depth]] += seconds

    def below(path: tuple[str, ...], indent: int) -> Iterator[str]:
        inner = [each for each, seconds in totals.most_common() if seconds >= least and each[:-1] == path]
        inner = [each for each in inner if each]
        is_shown = not inner or totals[inner[0]] < 0.9 * totals[path]
        if is_shown:
            yield f"{totals[path]:7.2f} {' ' * indent}{' > '.join(path[-2:])}"
        for each in inner:
            yield from below(each, indent + is_shown)

    return below((), 0)

"""The whole job, a window at a time. The Erase node, the command and the evaluator call this."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from .errors import GenEraserError
from .finish.composite import Finished, Finisher, Finishing
from .finish.outlook import Painted
from .model.experts import BOUNDARY, switch_experts
from .painter import Eraser, OnStep, Painter
from .planner import Planner
from .progress import Progress, unwatched
from .recipes.catalogue import load_named
from .recipes.loading import recipe_of
from .sampling import Sampling
from .shot.images import Image
from .shot.outputs import Output
from .shot.plan import Window
from .shot.shot import Shot
from .shot.write import writing
from .threads import Consumer, release_memory


def pair_experts(locator: Any, preserver: Any, boundary: float = BOUNDARY) -> Any:
    """Each keeps its own inputs and guidance. Size, window and sigmas are the Locator's."""
    first, second = recipe_of(locator), recipe_of(preserver)
    for socket, recipe in (("locator", first), ("preserver", second)):
        if recipe.role not in (socket, None):
            raise GenEraserError(
                f"The {socket} input holds a {recipe.role}, which was trained on its own noise "
                "levels only. Connect it to the input of its name."
            )
    first.check_partner(second)
    return switch_experts(locator, preserver, boundary)


def load_by_name(name: str, prompt: str = "") -> Eraser:
    """One that `generaser models` lists, or a training run's folder."""
    experts, vae, clip = load_named(name)
    return Eraser(pair_experts(*experts) if len(experts) > 1 else experts[0], vae, prompt, clip)


def repaint(
    eraser: Eraser, shot: Shot, sampling: Sampling, on_step: OnStep | None = None
) -> Iterator[Painted]:
    """The model's own result for each window. One that cuts an effect off is done again, wider."""
    painter = Painter(eraser, shot)
    planner = Planner(painter, sampling.quality)
    for window in planner.windows():
        painted = painter.paint(window, sampling, on_step)
        while wider := planner.widened(painted):
            painted = painter.paint(wider, sampling, on_step)
        yield painted


@dataclass
class Job:
    """`on_step` is told of each sampling step, as a host sampler's callback is."""

    eraser: Eraser
    shot: Shot
    sampling: Sampling = field(default_factory=Sampling)
    finishing: Finishing = field(default_factory=Finishing)
    progress: Progress = unwatched
    on_step: Callable[..., None] | None = None

    def write(self, outputs: Sequence[Output]) -> None:
        def deliver(frames: Iterator[Finished]) -> None:
            with writing(outputs, self.shot.footage) as write:
                for done in frames:
                    write(*done)

        self.run(deliver)

    def run(self, deliver: Callable[[Iterator[Finished]], None]) -> None:
        """The model runs in this thread. Finishing and `deliver` run beside it, in another."""
        finisher, count = Finisher(self.shot, self.finishing), self.shot.count
        painted = finished = 0.0
        _ = self.shot.camera  # It is tracked on first use, which two threads must not race for.

        def report() -> None:
            consumer.check()
            self.progress("erasing", (max(painted, finished) + finished) / 2, count)

        def on_step(window: Window, step: int, x0: Any, x: Any, steps: int) -> None:
            nonlocal painted
            painted = max(painted, window.frames.start + len(window.frames) * (step + 1) / steps)
            if self.on_step:
                self.on_step(step, x0, x, steps)
            report()

        def finish(windows: Iterator[Painted]) -> Iterator[Finished]:
            nonlocal finished
            for done in finisher.composite(windows):
                finished += 1
                release_memory()
                report()
                yield done

        consumer: Consumer[Painted] = Consumer(lambda windows: deliver(finish(windows)))
        with consumer:
            for window in repaint(self.eraser, self.shot, self.sampling, on_step):
                consumer.put(window)


def erase_frames(
    eraser: Eraser, frames: Sequence[Image], masks: Sequence[Image], sampling: Sampling
) -> list[Image]:
    """The job, on frames in memory."""
    results: list[Image] = []
    job = Job(eraser, Shot.of(frames, masks), sampling)
    job.run(lambda finished: results.extend(done.frame for done in finished))
    return results

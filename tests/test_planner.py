"""Planning, with a painter that knows the clean clip and shows it at the size it is asked for."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from footage import walk

from generaser_core.finish.outlook import Painted
from generaser_core.planner import Planner
from generaser_core.recipes.removers import Rose
from generaser_core.shot.box import Box
from generaser_core.shot.picture import Rgb
from generaser_core.shot.plan import Window
from generaser_core.shot.reel import Reel
from generaser_core.shot.shot import Shot

GROUND = cv2.resize(walk(1).clean[0][24:], (1600, 900))
BODY = Box(300, 400, 324, 450)
EFFECTS = {
    "long shadow": (Box(324, 440, 900, 452), 0.5),
    "far mirror": (Box(1400, 380, 1424, 430), 0.2),
    "lamp": (Box(20, 130, 700, 720), 1.2),
}


class Oracle:
    def __init__(self, effect, gain):
        source, mask = GROUND.copy(), np.zeros((900, 1600), bool)
        source[effect.slices] = (source[effect.slices] * gain).clip(0, 255)
        source[BODY.slices], mask[BODY.slices] = (200, 30, 30), True
        self.reel, self.recipe = Reel(Shot.of([source] * 2, [mask])), Rose()
        self.recipe.canvas = replace(Rose.canvas, area=360 * 240)

    def paint(self, window, *_):
        self.reel.include(window.frames)
        return Painted(window, [Rgb(GROUND).rgb(box, window.size) for box in window.boxes])


def holds(window, effect):
    return all(box.meet(effect) == effect for box in window.boxes)


@pytest.mark.parametrize("quality", ["draft", "standard"])
@pytest.mark.parametrize("name", EFFECTS)
def test_a_crop_never_cuts_an_effect_off(name, quality):
    (window,) = Planner(Oracle(*EFFECTS[name]), quality).windows()
    assert holds(window, EFFECTS[name][0])
    assert window.boxes[0].area < 0.5 * 1600 * 900


def test_fewer_pixels_leave_the_crop_as_it_was():
    windows = []
    for pixels in (1, 0.5):
        oracle = Oracle(*EFFECTS["lamp"])
        oracle.recipe.draft = replace(Rose.draft, pixels=pixels)
        windows += Planner(oracle, "draft").windows()
    full, half = windows
    assert half.boxes == full.boxes
    assert np.prod(half.size) / np.prod(full.size) == pytest.approx(0.5, abs=0.1)


def test_an_effect_that_the_scout_missed_widens_the_window_until_it_is_held():
    effect, gain = EFFECTS["long shadow"]
    oracle = Oracle(effect, gain)
    planner, window = (
        Planner(oracle, "standard"),
        Window.still(range(2), Box(200, 300, 440, 540), (240, 240)),
    )
    while wider := planner.widened(oracle.paint(window)):
        window = wider
    assert holds(window, effect)

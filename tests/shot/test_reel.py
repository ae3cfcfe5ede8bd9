import numpy as np
import pytest

from generaser_core.shot.reel import Reel
from generaser_core.shot.shot import REACH, Shot


@pytest.mark.parametrize("leap", [1, 130])
def test_a_reel_holds_what_a_frame_sees_and_no_more_as_the_shot_goes_on(leap):
    frames = [np.full((16, 16, 3), 0.5 + index / 1e4, "f") for index in range(400)]
    reel = Reel(Shot.of(frames, [np.eye(16)]))
    for index in range(0, 400, leap):
        reel.hold(range(index, index + 1))
        list(reel.look_ahead())
        seen = [other for other in range(400) if reel.sees(index, other)]
        assert all(reel.pictures[other].pixels() is frames[other] for other in seen)
        assert max(abs(other - index) for other in seen) > REACH - 16
        assert len(reel.pictures) <= 40
        assert len(reel.lumas) <= 2 * REACH + 1

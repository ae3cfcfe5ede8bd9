import av
import numpy as np
import pytest
from footage import walk
from hypothesis import given
from hypothesis import strategies as st

from generaser_core.shot.box import Box
from generaser_core.shot.images import as_float, resize
from generaser_core.shot.picture import Patch
from generaser_core.shot.points import grid
from generaser_core.shot.yuv import ACCURATE, Yuv

PHOTO = walk(1).clean[0][24:]
LAYOUTS = ["yuv420p", "yuv422p10le", "yuv444p12le", "yuva420p"]


def stored(pixels, layout, matrix=1, levels=1):
    frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
    options = {"dst_colorspace": matrix, "dst_color_range": levels, "interpolation": ACCURATE}
    return Yuv.of(frame.reformat(format=layout, **options))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("matrix", "levels"), [(1, 1), (5, 2), (9, 1)])
def test_any_part_has_the_colours_that_were_stored(layout, matrix, levels):
    picture, box = stored(PHOTO, layout, matrix, levels), Box(13, 7, 141, 71)
    expected = as_float(PHOTO[box.slices])
    for found, truth in (
        (picture.rgb(box), expected),
        (picture.sample(grid(box.size, box.to_frame(box.size))), expected),
        (picture.rgb(box, (16, 8)), resize(expected, (16, 8))),
    ):
        assert np.abs(found - truth).mean() < 2.5 / 255
        assert np.abs((found - truth).mean(axis=(0, 1))).max() < 1 / 255


@given(
    st.sampled_from(LAYOUTS),
    st.tuples(*[st.integers(0, 9)] * 2),
    st.tuples(*[st.integers(40, 45)] * 2),
)
def test_a_patch_changes_no_sample_of_a_pixel_outside_its_matte(layout, corner, size):
    picture, box = stored(PHOTO[: size[1], : size[0]], layout), Box(*corner, *size)
    matte = np.zeros(size[::-1], np.float32)
    matte[corner[1] + 3 :, corner[0] + 2 : 33] = 1
    green = np.full((*box.size[::-1], 3), (0.1, 0.9, 0.2), np.float32)
    pasted = picture.pasted([Patch(box, green, matte[box.slices])])
    # Right up to the matte's edge, where a protect mask may begin.
    assert pasted.rgb(Box(20, 20, 31, 26)) == pytest.approx(green[:6, :11], abs=0.01)
    rows, columns = np.nonzero(matte == 0)
    for before, after in zip(picture.planes, pasted.planes, strict=True):
        at = rows // round(size[1] / len(before)), columns // round(size[0] / before.shape[1])
        assert np.array_equal(before[at], after[at])

import tracemalloc
from fractions import Fraction

import av
import folder_paths
import numpy as np
import pytest
import torch
from comfy_api.latest import InputImpl, Types

from generaser_core.shot.footage import Clip
from generaser_core.shot.read import read_clip
from generaser_core.shot.write import write_clip


@pytest.fixture
def compare(node, tmp_path, monkeypatch):
    monkeypatch.setattr(folder_paths, "output_directory", str(tmp_path / "output"))

    def run(before, after, prefix="both"):
        (video,) = node("GenEraserBeforeAfter", before=before, after=after, filename_prefix=prefix)
        return video.get_stream_source()

    return run


def test_the_halves_are_in_step_with_the_sources_rate_and_sound(compare, tmp_path):
    levels = torch.linspace(0.1, 0.9, 6)
    before = levels.view(6, 1, 1, 1).expand(6, 33, 47, 3)
    sound = {"waveform": torch.full((1, 1, 9600), 0.1), "sample_rate": 48000}
    video = InputImpl.VideoFromComponents(Types.VideoComponents(before, Fraction(30), sound))
    compare(video, (1 - before)[:, :20, :20])

    path = tmp_path / "output" / "both_00001_.mp4"
    frames = np.stack(read_clip(path).frames) / 255
    assert frames.shape == (6, 34, 96, 3)
    assert np.allclose(frames[:, 17, [20, 70], 0], np.stack([levels, 1 - levels], 1), atol=0.01)
    with av.open(str(path)) as file:
        assert (file.streams.video[0].average_rate, len(file.streams.audio)) == (30, 1)


def test_a_long_file_is_never_held_whole(compare, tmp_path, monkeypatch):
    frames = [np.full((144, 256, 3), 128, np.uint8)] * 200
    write_clip(tmp_path / "long.mp4", frames, Clip(frames))
    video = InputImpl.VideoFromFile(str(tmp_path / "long.mp4"))
    monkeypatch.delattr(InputImpl.VideoFromFile, "get_components")
    tracemalloc.start()
    try:
        compare(video, video)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < sum(frame.nbytes for frame in frames) / 3


def test_clips_of_two_lengths_are_refused(compare, tmp_path):
    with pytest.raises(ValueError, match="before has 3 frames, and the one after has 2"):
        compare(torch.zeros(3, 16, 16, 3), torch.zeros(2, 16, 16, 3))
    assert not any((tmp_path / "output").iterdir())


def test_it_writes_only_in_the_output_folder(compare):
    with pytest.raises(Exception, match="outside the output folder"):
        compare(torch.zeros(2, 16, 16, 3), torch.zeros(2, 16, 16, 3), "../both")

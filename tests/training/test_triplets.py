import shutil

import numpy as np
import pytest
from pairs import write, write_triplet

from generaser_core.errors import GenEraserError
from generaser_core.training.triplets import ROSE, find_triplets, read_text, read_triplet


@pytest.fixture
def vor(tmp_path):
    write_triplet(tmp_path / "vor", "é.1")
    return tmp_path / "vor"


def test_rose_categories_are_found_among_clutter(tmp_path):
    for category in ("Shadow", "Light"):
        write_triplet(tmp_path / "Benchmark" / category, "example-1", ROSE, text="")
    shadow = tmp_path / "Benchmark" / "Shadow"
    (shadow / "Masked" / "example-1.mp4").rename(shadow / "Masked" / "example-1.MP4")
    (shadow / "Edited").rename(shadow / "edited")
    for clutter in (".DS_Store", "._example-1.mp4", "Thumbs.db"):
        (shadow / "Unedited" / clutter).touch()
    (light, dark), broken = find_triplets(tmp_path)
    assert not broken
    assert (light.name, light.category) == ("Benchmark/Light/example-1", "Light")
    assert dark.clean == shadow / "edited" / "example-1.mp4"
    assert dark.text == shadow / "TEXT" / "example-1.json"
    assert read_text(dark).prompt == ""


@pytest.mark.parametrize("inside", ["", "MASK"])
def test_masks_may_have_a_root_of_their_own(vor, tmp_path, inside):
    shutil.move(vor / "MASK", tmp_path / "masks" / inside)
    assert find_triplets(vor) == ([], [f"é.1: no mask clip of that name in {vor / 'MASK'}."])
    (triplet,), _ = find_triplets(vor, tmp_path / "masks")
    source, masks, clean = read_triplet(triplet)
    assert source[0][masks[0]].mean() > 240 > 160 > clean[0][masks[0]].mean()


def test_a_set_without_ground_truth_has_no_clean_clips(vor):
    shutil.rmtree(vor / "BG")
    (triplet,), _ = find_triplets(vor)
    assert read_triplet(triplet).clean is None


def test_stray_and_doubled_clips_are_named(vor):
    (vor / "BG" / "stray.mp4").touch()
    (vor / "FG_BG" / "é.1.mov").touch()
    triplets, (stray, doubled) = find_triplets(vor)
    assert not triplets
    assert stray.startswith("stray: no source clip")
    assert doubled.startswith("é.1: 2 source clips")


@pytest.mark.parametrize(
    ("part", "shape", "fault"),
    [
        ("BG", (4, 32, 48), "5 frames of 48x32 and the clean clip 4 frames"),
        ("BG", (5, 32, 32), "5 frames of 32x32"),
        ("MASK", (3, 32, 48), "mask has 3 frames"),
        ("MASK", (5, 32, 48), "mask is empty"),
        ("FG_BG", None, "cannot be read"),
    ],
)
def test_a_broken_triplet_is_named_with_its_fault(vor, part, shape, fault):
    (vor / part / "é.1.mp4").write_bytes(b"not a video")
    if shape:
        write(vor / part / "é.1.mp4", np.zeros((*shape, 3), np.uint8))
    with pytest.raises(GenEraserError, match=f"^é.1: .*{fault}"):
        read_triplet(find_triplets(vor)[0][0])


def test_text_may_have_a_bom_but_no_unknown_field(vor):
    (triplet,), _ = find_triplets(vor)
    triplet.text.write_text('{"object": "a café"}\r\n', encoding="utf-8-sig")
    assert read_text(triplet).object == "a café"
    triplet.text.write_text('{"objekt": "a box"}')
    with pytest.raises(GenEraserError, match=r"é\.1\.json"):
        read_text(triplet)


def test_another_folder_is_told_the_layouts(tmp_path):
    with pytest.raises(GenEraserError, match=r"FG_BG.*Unedited"):
        find_triplets(tmp_path)

"""`generaser eval`, with the shipped and trained nano."""

import json
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
from data_sets import save, save_triplet
from footage import walk

from generaser_core import erase
from generaser_core.cli import main
from generaser_core.shot.images import resize
from generaser_core.training.triplets import VOR

CLIP = walk(3)


@pytest.fixture(autouse=True)
def data_set(tmp_path, monkeypatch):
    """Two categories, and results that are perfect in one and untouched in the other."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    for category, result in (("Shadow", CLIP.clean), ("Lumière", CLIP.source)):
        save_triplet(Path("set", category), "one", CLIP)
        save(Path("results", category, "one"), result)


@pytest.fixture
def evaluate(capsys):
    def run(arguments):
        assert main(["eval", *arguments.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out, parse_constant=pytest.fail)

    return run


def test_a_perfect_result_gives_finite_json_for_each_category(evaluate):
    report = evaluate("set --results results")
    perfect, untouched = (report["categories"][name] for name in ("Shadow", "Lumière"))
    assert (perfect["psnr"], round(perfect["ssim"], 4), perfect["flicker"]) == (100, 1, 0)
    assert untouched["psnr"] < 30
    assert untouched["effect_gain"] == 0
    assert report["psnr"] == pytest.approx((100 + untouched["psnr"]) / 2)
    assert (report["count"], report["lpips"]) == (2, None)
    assert "LPIPS is left out" in report["notes"][0]
    assert "Shadow/one: 3 of 3 frames equal the ground truth" in report["notes"][1]


def test_nano_is_the_default_and_removes_object_and_shadow(evaluate):
    save_triplet(Path("walks"), "one", walk(), VOR)
    report = evaluate("walks")
    assert report["object_psnr"] > 30
    assert report["effect_gain"] > 12


def test_the_model_gets_the_caption_the_seed_and_the_quality(evaluate, monkeypatch):
    calls = []
    monkeypatch.setattr(erase, "erase_frames", lambda *args: calls.append(args) or args[1])
    Path("set/Shadow/TEXT").mkdir()
    Path("set/Shadow/TEXT/one.json").write_text('{"object": "box"}')
    evaluate("set --seed 5 --quality draft")
    assert [(eraser.prompt, sampling.seed, sampling.quality) for eraser, *_, sampling in calls] == [
        ("", 5, "draft"),
        ("Erase: box.", 5, "draft"),
    ]


def test_the_table_and_the_sheet_have_a_row_for_each(capsys):
    assert main(["eval", "set", "--results", "results", "--sheet", "sheet.png"]) == 0
    rows = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert [row[0] for row in rows] == ["category", "Lumière", "Shadow", "all"]
    assert rows[2][1:5] == ["1", "100.00", "1.0000", "-"]
    errors = np.split(np.asarray(PIL.Image.open("sheet.png"))[:, -384:], 2)
    assert [bool(error[30:].any()) for error in errors] == [True, False]


def test_broken_triplets_and_missing_results_are_named_and_left_out(evaluate):
    save(Path("set/Shadow/Unedited/lonely"), CLIP.source)
    save_triplet(Path("set/Shadow"), "short", CLIP._replace(clean=CLIP.clean[:2]))
    shutil.rmtree("results/Lumière")
    report = evaluate("set --results results")
    names = {message.split(": ")[0] for message in report["skipped"]}
    assert names == {"Shadow/lonely", "Shadow/short", "Lumière/one"}
    assert (report["count"], report["psnr"]) == (1, 100)


def test_smaller_and_shorter_results_are_scored_only_when_asked(evaluate, capsys):
    save(Path("small/one"), [resize(frame, (96, 64)) for frame in CLIP.clean[:2]])
    assert main(["eval", "set/Shadow", "--results", "small"]) == 1
    assert "add --frames 2 --size 96x64" in capsys.readouterr().err
    assert evaluate("set/Shadow --results small --frames 2 --size 96x64")["psnr"] == 100


def test_a_clip_cut_before_its_object_appears_is_left_out(evaluate):
    late = CLIP._replace(masks=[np.zeros_like(CLIP.masks[0]), *CLIP.masks[1:]])
    save_triplet(Path("set/Shadow"), "late", late)
    (skipped,) = evaluate("set --results results --frames 1")["skipped"]
    assert skipped.startswith("Shadow/late: The object appears after frame 1")


def test_without_ground_truth_only_the_background_is_scored(evaluate):
    save_triplet(Path("wild"), "one", CLIP, VOR[:2])
    report = evaluate("wild --results results/Shadow --sheet sheet.png")
    assert (report["psnr"], report["background_psnr_source"]) == (None, 100)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("results", "no clips in a known layout"),
        ("set --results nowhere", "nowhere is not a folder"),
        ("set --model huge", "no model huge"),
        ("set --sheet mine.png", "mine.png already exists"),
        ("set --sheet nowhere/sheet.png", "a folder that exists"),
        ("set --results results --size 8x8", "too small"),
    ],
)
def test_bad_input_gives_a_message_and_no_scores(capsys, arguments, message):
    Path("mine.png").write_text("mine")
    assert main(["eval", *arguments.split()]) == 1
    printed = capsys.readouterr()
    assert message in printed.err
    assert (printed.out, Path("mine.png").read_text()) == ("", "mine")

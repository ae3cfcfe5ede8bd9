import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import torch
from runs import LORA, launch, weights
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.testing import assert_close

from generaser_core import erase
from generaser_core.cli import main
from generaser_core.errors import GenEraserError
from generaser_core.shot.read import read_clip
from generaser_core.training.config import read_config
from generaser_core.training.noise import NoiseRange
from generaser_core.training.trainer import Run, train

RELEASED = Path(__file__).parent / "released"


def command(config, *options):
    return main(["train", str(config.output.with_suffix(".toml")), *options])


def written(config):
    return {file.stem for file in config.output.glob("*.safetensors")}


def test_nano_trains_through_both_stages_to_a_model(configure):
    config = configure(extra="sample_every = 5")
    assert command(config) == 0
    for role in ("locator", "preserver"):
        before, after = weights(config, f"{role}-stage1"), weights(config, role)
        assert before["head.head.weight"].any()
        assert all(torch.equal(after.pop(key), weight) for key, weight in before.items())
        assert set(after) == {"fusion.0.mask.weight", "fusion.0.text.weight"}
        assert all(weight.any() for weight in after.values())
    model = erase.load_by_name(str(config.output)).model
    assert hasattr(model.model.diffusion_model, "fusion")
    assert len(read_clip(config.output / "samples" / "preserver-000002.mp4").frames) == 2


def test_each_stage_has_its_own_command(configure, capsys):
    config = configure("wan2.1", steps=1)
    assert command(config, "--stage", "cache") == 0
    assert not written(config)
    assert command(config, "--stage", "preserver") == 0
    assert written(config) == {"preserver-stage1"}
    assert command(config, "--stage", "fusion") == 1
    assert "Run --stage locator first" in capsys.readouterr().err
    assert command(config, "--stage", "base") == 1
    assert command(config) == 0
    assert written(config) == {"locator-stage1", "preserver-stage1", "locator", "preserver"}


def test_two_processes_reach_the_weights_of_one(configure, tmp_path):
    own = {"cache": tmp_path / "cache", "steps": 5}
    one, two = (
        [configure(name=f"nano-{n}", steps=5, rate=3e-3), configure("wan2.1", name=n, **own)]
        for n in "12"
    )
    train(one[1], "cache")
    # That leaves the processes the clips to share, and not the text, for which they have no umt5.
    for file in own["cache"].rglob("*.safetensors"):
        if "clean" in load_file(file):
            file.unlink()
    assert launch(2, *two) == [0, 0]
    for alone, shared in zip(one, two, strict=True):
        train(alone)
        assert len(written(alone)) >= 4
        for name in written(alone):
            assert_close(weights(shared, name), weights(alone, name), atol=1e-5, rtol=0)


def test_a_run_killed_while_it_saves_ends_where_an_unbroken_one_does(configure):
    unbroken, killed = (configure("wan2.1", name=name, steps=5, batch=1) for name in "ab")
    train(unbroken, "locator")
    assert launch(1, killed, stage="locator", kill_at="4") == [-signal.SIGKILL]
    train(killed, "locator")
    assert_close(*(weights(run, "locator-stage1") for run in (killed, unbroken)), atol=1e-6, rtol=0)
    curves = EventAccumulator(str(killed.output / "curves" / "locator-stage1")).Reload()
    assert [event.step for event in curves.Scalars("loss")] == [1, 2, 3, 4, 5]
    assert not list(killed.output.glob("*.partial"))


@pytest.mark.parametrize(("kind", "stops"), [(("nano",), 1), (("wan2.1", LORA), 4)])
def test_an_interrupted_job_goes_on_from_its_last_save(configure, monkeypatch, kind, stops):
    unbroken, stopped = (configure(*kind, name=name, steps=3, batch=1) for name in "ab")
    train(unbroken)
    advance, steps = Run._advance, []

    def stop_once_in_each_job(run):
        figures = advance(run)
        steps.append((run.job.name, run.step))
        if run.step == 3 and steps.count(steps[-1]) == 1:
            raise KeyboardInterrupt
        return figures

    monkeypatch.setattr(Run, "_advance", stop_once_in_each_job)
    assert [command(stopped) for _ in range(stops + 1)] == [130] * stops + [0]
    assert [step for _, step in steps[:4]] == [1, 2, 3, 3]
    assert_close(weights(stopped, "preserver"), weights(unbroken, "preserver"), atol=0, rtol=0)


def nonzero(tree):
    """nano's layers have been widened with zeros since."""
    return {k: nonzero(v) for k, v in tree.items()} if isinstance(tree, dict) else tree[tree != 0]


def test_a_state_of_format_1_resumes(configure, inputs, tmp_path, monkeypatch):
    shutil.copytree(RELEASED, tmp_path / "run")
    shutil.copytree(inputs / "photos", tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    saved, advance, steps = torch.load(RELEASED / "base.state"), Run._advance, []

    def check_first(run):
        if not steps:
            assert_close(nonzero(run.dit.state_dict()), nonzero(saved["weights"]))
            for optimiser, old in zip(run.optimisers, saved["optimisers"], strict=True):
                assert_close(nonzero(optimiser.state_dict()["state"]), nonzero(old["state"]))
        steps.append(run.step)
        return advance(run)

    monkeypatch.setattr(Run, "_advance", check_first)
    train(read_config(RELEASED / "tiny.toml"), "base")
    assert steps == [2, 3]


def test_accumulation_and_gradient_checkpointing_change_nothing(configure):
    plain = configure("wan2.1", "gradient_checkpointing = false", batch=3, micro_batch=3)
    frugal = configure("wan2.1", name="frugal", batch=3, micro_batch=2)
    for config in (plain, frugal):
        train(config, "locator")
    assert_close(*(weights(run, "locator-stage1") for run in (frugal, plain)), atol=1e-5, rtol=0)


def test_bf16_learns_in_float32_and_stores_matrices_in_bf16(configure):
    config = configure("wan2.1", LORA, precision="bf16", steps=1, batch=1)
    train(config)
    state = torch.load(config.output / "locator.state")["weights"]
    assert all(weight.dtype == torch.float32 and weight.any() for weight in state.values())
    assert weights(config, "locator")["fusion.0.mask.weight"].dtype == torch.bfloat16


def test_a_sample_clip_shows_source_result_and_target(configure):
    config = configure("wan2.1", "sample_every = 1", steps=1, batch=1)
    train(config, "locator")
    frames = read_clip(config.output / "samples" / "locator-stage1-000001.mp4").frames
    assert np.shape(frames) == (5, 32, 3 * 32, 3)


def test_a_finished_job_is_kept_without_its_state_and_from_another_network(configure):
    config = configure("wan2.1", steps=1)
    train(config, "locator")
    file = config.output / "locator-stage1.safetensors"
    file.with_suffix(".state").unlink()
    before = file.stat().st_mtime_ns
    train(config, "locator")
    with pytest.raises(GenEraserError, match="another network"):
        train(configure("wan2.1", LORA))
    assert file.stat().st_mtime_ns == before


def test_a_resume_names_the_settings_that_changed(configure, caplog):
    train(configure("wan2.1", steps=1), "locator")
    train(configure("wan2.1", steps=2, batch=1), "locator")
    assert "resumes with a change to steps, batch." in caplog.text


def test_a_damaged_state_is_named(configure):
    config = configure()
    config.output.mkdir()
    (config.output / "base.state").write_bytes((RELEASED / "base.state").read_bytes()[:5000])
    with pytest.raises(GenEraserError, match=r"base\.state cannot be read"):
        train(config)


def test_a_diverging_run_stops_before_it_saves(configure):
    config = configure("wan2.1", rate=1e30)
    with pytest.raises(GenEraserError, match="diverged at step 2"):
        train(config)
    assert not written(config)


def test_each_expert_trains_on_its_own_noise_range():
    ends = torch.tensor([0.0, 1.0])
    assert NoiseRange("locator", 0.875, 5).sigmas(ends).tolist() == pytest.approx([0.875, 1])
    assert NoiseRange("preserver", 0.875, 5).sigmas(ends).tolist() == pytest.approx([0, 0.875])

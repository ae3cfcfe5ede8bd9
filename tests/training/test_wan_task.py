"""A trained expert, in the nodes, against the trainer's own network."""

import shutil
from dataclasses import replace

import comfy.sample
import comfy.sd
import published
import pytest
import runs
import tiny
import torch
from footage import walk
from runs import LORA
from torch.testing import assert_close

from generaser_core import erase
from generaser_core.errors import GenEraserError
from generaser_core.model.branches import Conditions
from generaser_core.model.checkpoint import save_checkpoint
from generaser_core.model.patch import to_conditioning
from generaser_core.recipes.catalogue import PART_LOADERS
from generaser_core.recipes.files import UMT5, WAN_VAE
from generaser_core.recipes.loading import load_expert
from generaser_core.recipes.wan import Wan21
from generaser_core.sampling import Conditioned, Sampling
from generaser_core.training.jobs import all_jobs
from generaser_core.training.processes import join_processes
from generaser_core.training.trainable import checkpoint_weights, trainable_dit
from generaser_core.training.trainer import Run, train
from generaser_core.training.wan_task import WanTask

FORMS = pytest.mark.parametrize("form", ["", LORA], ids=["whole", "lora"])


def stock(config):
    return comfy.sd.load_diffusion_model(str(config.models.base))


def at_step_zero(config):
    """The Locator as a MODEL."""
    task, job = WanTask(config, join_processes(config)), all_jobs(config)[0]
    recipe, dit = task.recipe(job), trainable_dit(config, task, job)
    weights = checkpoint_weights(config, recipe, dit.state_dict())
    save_checkpoint(job.checkpoint, recipe.config, weights)
    return load_expert(job.checkpoint, stock(config) if config.lora else None)


@FORMS
@pytest.mark.parametrize("family", ["wan2.1", "wan2.1-rose", "wan2.2"])
def test_the_nodes_give_the_trainers_own_output(
    configure, node, model_folders, monkeypatch, family, form
):
    config, finished, finish = configure(family, form, steps=1, batch=1, rate=1e-2), {}, Run.finish
    monkeypatch.setattr(Run, "finish", lambda run: finish(finished.setdefault(run.job.name, run)))
    train(config)
    seen = finished["locator"].examples[0].conditions
    x = noise = torch.randn(seen.reference.shape, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        x = x - 0.5 * finished["locator"].output(x, torch.tensor([1.0]), seen)
        x = x - 0.5 * finished["preserver"].output(x, torch.tensor([0.5]), seen)

    base, experts = {"base": stock(config)} if form else {}, {}
    for role in ("locator", "preserver"):
        shutil.copy(finished[role].job.checkpoint, model_folders / "diffusion_models")
        (experts[role],) = node("GenEraserLoader", checkpoint=f"{role}.safetensors", **base)
    (model,) = node("GenEraserExpertSwitch", **experts, boundary=0.875)
    cond, sigmas = to_conditioning({family: seen._asdict()}), torch.tensor([1, 0.5, 0])
    euler = comfy.samplers.sampler_object("euler")
    with torch.inference_mode():
        latent = comfy.sample.sample_custom(model, noise, 1, euler, sigmas, cond, cond, 0 * noise)
    assert_close(model.model.process_latent_in(latent), x, atol=1e-4, rtol=0)


@FORMS
def test_step_zero_from_rose_is_rose(configure, remover, form):
    config = configure("wan2.1-rose", form)
    # Its edges cut through latent cells, where ways of resizing a mask differ.
    mask = published.diamonds(published.MASK, radius=5)
    rose, ours = remover("rose", weights=config.models.base), at_step_zero(config)
    theirs = published.conditioned(rose, mask=mask)
    window = published.conditioned(ours, mask=mask, clip=runs.load_umt5(None))
    expected = published.run(rose, steps=3, window=theirs)
    result = published.run(ours, steps=3, mode="single", window=window, scheduler="normal")
    assert_close(result, expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", ["wan2.1", "wan2.2"])
def test_step_zero_from_a_stock_wan_is_that_wan(configure, family):
    config = configure(family)
    text = torch.randn(1, 5, 4096, generator=torch.Generator().manual_seed(0))
    seen = Conditions(*tiny.random_conditions(family)[:3], text, text)
    window = Conditioned(to_conditioning({family: seen._asdict()}), 0 * seen.reference)
    (step,) = published.passes_of(at_step_zero(config), steps=1, mode="single", window=window)
    with torch.no_grad():
        noise = step.x[:, : tiny.CHANNELS[family]]
        expected = stock(config).model.diffusion_model(noise, torch.tensor([step.timestep]), text)
    assert_close(step.output, expected, atol=1e-4, rtol=0)


def test_a_lora_leaves_its_base_as_it_was_and_names_the_one_it_needs(configure):
    config = configure("wan2.1", LORA, steps=1, batch=1)
    train(config)
    base, file = stock(config), config.output / "locator.safetensors"
    model = load_expert(file, base)
    published.run(model, window=published.conditioned(model, clip=runs.load_umt5(None)))
    comfy.model_management.load_models_gpu([base])
    assert_close(dict(base.model.diffusion_model.state_dict()), runs.base_weights("wan2.1"))
    for wrong in (None, model, stock(configure("wan2.2", name="other"))):
        with pytest.raises(GenEraserError, match=r"Load Diffusion Model with wan2\.1\.safetensors"):
            load_expert(file, wrong)
    with pytest.raises(GenEraserError, match="is a LoRA"):
        erase.load_by_name(str(config.output))


@FORMS
def test_a_runs_folder_erases_with_the_hosts_own_files(configure, model_folders, monkeypatch, form):
    config, clip = configure("wan2.1", form, steps=1, batch=1), walk(2)
    train(config)
    shutil.copy(config.models.base, model_folders / "diffusion_models")
    shutil.copy(config.models.vae, model_folders / "vae" / WAN_VAE.name)
    (model_folders / "text_encoders" / UMT5.name).touch()
    monkeypatch.setitem(PART_LOADERS, "clip", runs.load_umt5)
    monkeypatch.setattr(Wan21, "canvas", replace(Wan21.canvas, area=32 * 48))
    eraser = erase.load_by_name(str(config.output), "a box")
    frames = erase.erase_frames(eraser, clip.source, clip.masks, Sampling(steps=2))
    assert (frames[0] != clip.source[0]).any(axis=2)[clip.masks[0]].all()


def test_the_loss_falls(configure, monkeypatch):
    losses, advance = [], Run._advance
    monkeypatch.setattr(Run, "_advance", lambda run: losses.append(advance(run)) or losses[-1])
    train(configure("wan2.1", steps=10, batch=1, rate=1e-2), "locator")
    assert losses[-1]["loss"] < 0.7 * losses[0]["loss"]


@pytest.mark.parametrize(
    ("key", "file", "message"),
    [
        ("base", "wan2.1-rose.safetensors", "is not a Wan2.1 text-to-video.*looks like ROSE"),
        ("base", "wan2.2.safetensors", "of the wrong shape"),
        ("base", "wan2.1-vae.safetensors", "looks like a VAE"),
        ("vae", "wan2.2-vae.safetensors", "Wrong VAE"),
        ("text_encoder", "absent.safetensors", "models/text_encoders"),
    ],
)
def test_a_wrong_model_file_is_named(configure, inputs, key, file, message):
    config = configure("wan2.1")
    models = config.models.model_copy(update={key: inputs / file})
    with pytest.raises(GenEraserError, match=message):
        train(config.model_copy(update={"models": models}))

"""The nodes in process, with the shipped and trained nano."""

import comfy.model_management
import numpy as np
import pytest
import tiny
import torch
from footage import psnr, walk

CLIP = walk()
FRAMES = torch.tensor(np.stack(CLIP.source)) / 255
MASK = torch.tensor(np.stack(CLIP.masks)).float()


@pytest.fixture(scope="module")
def nano(node):
    locator, preserver, vae = node("GenEraserNanoLoader")
    (model,) = node("GenEraserExpertSwitch", locator=locator, preserver=preserver, boundary=0.875)
    return {"model": model, "vae": vae, "frames": FRAMES, "mask": MASK, "prompt": "box shadow"}


def test_the_stock_ksampler_erases_with_nano_as_ours_does(node, nano):
    (positive,), (negative,), (latent,), plan = node("GenEraserConditioner", **nano)
    shared = {"model": nano["model"], "positive": positive, "seed": 7}
    shared |= {"sampler_name": "euler", "scheduler": "simple"}
    (stock,) = node("KSampler", **shared, negative=negative, latent_image=latent, steps=2, cfg=1)
    (ours,) = node(
        "GenEraserSampler",
        **shared,
        latent=latent,
        steps=2,
        quality="reference",
        guidance="auto",
        mask_scale=1,
        text_scale=1,
    )
    assert torch.equal(stock["samples"], ours["samples"])

    (result,) = node("VAEDecode", vae=nano["vae"], samples=ours)
    frames, matte = node(
        "GenEraserComposite", source=[FRAMES], mask=[MASK], result=[result], plan=[plan]
    )
    assert psnr(255 * frames.numpy(), CLIP.clean, CLIP.masks) > 30
    assert torch.equal(frames[matte == 0], FRAMES[matte == 0])


def test_nano_looks_for_a_shadow_unless_told_of_another_effect(node, nano):
    def text(prompt):
        (positive,), *_ = node("GenEraserConditioner", **nano | {"prompt": prompt})
        return positive[0][1]["model_conds"]["generaser/nano/text"].cond

    assert torch.equal(text(""), text("shadow"))
    assert text("smoke").sum() == 1


@pytest.mark.parametrize(
    "mask", [MASK[:, :, :, None], MASK[0], MASK[:1], MASK[:, None], MASK.half()]
)
def test_a_mask_may_come_in_any_of_the_hosts_shapes(node, nano, mask):
    assert node("GenEraserConditioner", **nano | {"mask": mask})[3].frame_count == len(FRAMES)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda: {"mask": MASK[:5]}, "mask has 5 frames and the video has 17"),
        (lambda: {"mask": MASK[:0]}, "mask has 0 frames"),
        (lambda: {"vae": tiny.vae("wan2.1")}, "Wrong VAE.*Nano Loader"),
    ],
)
def test_the_conditioner_stops_on_wrong_parts(node, nano, change, message):
    with pytest.raises(ValueError, match=message):
        node("GenEraserConditioner", **nano | change())


def test_the_loader_reads_only_the_hosts_model_folders(node, checkpoint):
    with pytest.raises(FileNotFoundError):
        node("GenEraserLoader", checkpoint="../" * 9 + str(checkpoint()))


@pytest.mark.parametrize("name", ["GenEraserConditioner", "GenEraserComposite"])
def test_cancel_stops_a_node(node, nano, name):
    inputs = {"source": [FRAMES], "mask": [MASK], "result": [FRAMES]} if "Comp" in name else nano
    comfy.model_management.interrupt_current_processing()
    with pytest.raises(comfy.model_management.InterruptProcessingException):
        node(name, **inputs)

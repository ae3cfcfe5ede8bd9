import comfy.model_management
import numpy as np
import published
import pytest
import torch
import torch.nn.functional as F
from published import MASK, VIDEO, latent, passes_of, run
from torch.testing import assert_close

from generaser_core.errors import GenEraserError
from generaser_core.recipes.removers.effect_erase import portrait
from generaser_core.shot.box import Box
from generaser_core.shot.plan import Window
from generaser_core.shot.reel import Reel
from generaser_core.shot.shot import Shot


@pytest.fixture
def weights(remover_inputs):
    return torch.load(remover_inputs("effecterase")["weights"])


def test_effecterase_reads_noise_then_the_unmasked_video_then_the_mask_as_a_video(remover):
    (only,) = passes_of(remover("effecterase"), steps=1)
    assert_close(only.x[:, 16:], torch.cat([latent(2 * VIDEO - 1), latent(2.0 * MASK - 1)], 1))


def test_effecterase_takes_50_steps_on_an_even_grid_at_shift_5(remover):
    times = [p.timestep for p in passes_of(remover("effecterase"), steps=3)]
    assert times == pytest.approx([1000, 10000 / 11, 5000 / 7])
    assert len(passes_of(remover("effecterase"), steps=0)) == 50


def test_effecterase_puts_the_object_at_text_position_4_and_splits_the_text_at_257(
    remover, weights
):
    def layer(function, x, name, *shape):
        key = f"task_fg_tokenizer.{name}"
        return function(x, *shape, weights[f"{key}.weight"], weights[f"{key}.bias"])

    def mlp(x, name):
        x = layer(F.layer_norm, x, f"{name}.layernorm", x.shape[-1:])
        return layer(F.linear, F.gelu(layer(F.linear, x, f"{name}.fc1")), f"{name}.fc2")

    model, seen = remover("effecterase"), {}
    dit = model.model.diffusion_model
    attention = dit.blocks[-1].cross_attn
    with (
        attention.k.register_forward_pre_hook(lambda _, x: seen.update(text=x[0])),
        attention.k_img.register_forward_pre_hook(lambda _, x: seen.update(image=x[0])),
    ):
        (only,) = passes_of(model, steps=1)

    # The object first appears as one pixel, which fills the picture.
    picture = VIDEO[0, 10, 13].expand(1, 28, 28, 3)
    with torch.inference_mode():
        hidden = mlp(published.clip_vision().encode_image(picture).last_hidden_state[:, 0], "mlp1")
        expected = dit.text_embedding(only.text)
        expected[:, 4] = layer(F.layer_norm, hidden + mlp(hidden, "mlp2"), "layer_norm", (128,))
    # encode_image rounds the picture to 8 bits.
    assert_close(seen["image"], expected[:, :257], atol=0.03, rtol=0)
    assert_close(seen["text"], expected[:, 257:])


@pytest.mark.parametrize("frames", [range(3), range(1)])
def test_effecterase_shows_clip_the_first_view_of_the_object_on_a_black_square(frames):
    masks = np.zeros((3, 32, 48), np.float32)
    masks[1, 4:9, 0:2] = masks[2][:9] = 1
    masks[1, 4, 0] = 0
    reel = Reel(Shot.of(list(VIDEO[:3].numpy()), list(masks)))
    reel.hold(frames)
    expected = torch.zeros(5, 5, 3)
    expected[:, 2:4] = VIDEO[1, 4:9, 0:2]
    expected[0, 2] = 0
    window = Window.still(frames, Box(0, 0, 48, 32), (48, 32))
    assert_close(portrait(reel, window, 5)[0].movedim(0, -1), expected)


def test_effecterase_replaces_the_patch_embedding_and_gives_the_base_its_own_back(remover, weights):
    base = published.base_model(published.fun_inp)
    before = {key: v.clone() for key, v in base.model.diffusion_model.state_dict().items()}
    model = remover("effecterase", base=base)
    run(model, steps=1)
    patched, layer = model.model.diffusion_model.state_dict(), "blocks.1.cross_attn.k_img"
    for part in ("weight", "bias"):
        published_layer = weights[f"remove_condition_adapter.proj.{part}"]
        assert_close(patched[f"patch_embedding.{part}"], published_layer)
    up, down = (weights[f"{layer}.lora_{half}.default.weight"] for half in "BA")
    assert_close(patched[f"{layer}.weight"], before[f"{layer}.weight"] + up @ down)
    comfy.model_management.load_models_gpu([base])
    assert_close(dict(base.model.diffusion_model.state_dict()), before)


def test_effecterase_keys_may_be_behind_the_pipelines_prefix(remover, weights, tmp_path):
    prefixed = {("pipe.dit." if "lora" in k else "pipe.") + k: v for k, v in weights.items()}
    other = remover("effecterase", weights=published.save(tmp_path / "other.ckpt", prefixed))
    assert torch.equal(run(other), run(remover("effecterase")))


def test_effecterase_refuses_another_image_encoder(remover):
    with pytest.raises(GenEraserError, match=r"Wrong image encoder.*clip_vision_h"):
        remover("effecterase", clip_vision=published.clip_vision(64))

import numpy as np
import published
import torch
from diffusers import UniPCMultistepScheduler
from published import MASK, VIDEO, diamonds, latent, passes_of, run, watch
from safetensors.torch import load_file
from torch.testing import assert_close

FLOW = {"prediction_type": "flow_prediction", "use_flow_sigmas": True, "flow_shift": 3.0}


def test_minimax_reads_noise_then_the_blanked_video_then_the_mask_as_a_video(remover):
    (only,), grown = passes_of(remover("minimax"), steps=1), diamonds(MASK)
    blanked = latent((2 * VIDEO - 1) * ~grown[..., None])
    assert_close(only.x[:, 16:], torch.cat([blanked, latent(2.0 * grown - 1)], dim=1))


def test_minimax_takes_12_whole_timesteps_at_shift_3_from_unscaled_noise(remover):
    passes = passes_of(remover("minimax"), steps=0)
    expected = [999, 970, 937, 899, 856, 807, 749, 681, 599, 499, 374, 214]
    assert [p.timestep for p in passes] == expected
    assert_close(passes[0].x[:, :16], torch.randn(1, 16, 3, 4, 6, generator=torch.manual_seed(0)))


def test_minimax_keys_map_to_diffusers_wan_with_its_text_switched_off(remover, remover_inputs):
    oracle = published.diffusers_wan(published.TINY).requires_grad_(False)
    for weight in oracle.parameters():
        weight.zero_()
    oracle.load_state_dict(load_file(remover_inputs("minimax")["weights"]), strict=False)
    model = remover("minimax")
    passes = watch(model)
    run(model)
    for ours in passes:
        theirs = oracle(ours.x, torch.tensor([ours.timestep]), torch.zeros(1, 1, 4096)).sample
        assert_close(ours.output, theirs, atol=1e-4, rtol=1e-4)
    assert len(passes) == 2


def test_minimax_default_solver_is_nearest_to_the_authors_unipc(remover):
    model, scheduler = remover("minimax"), UniPCMultistepScheduler(**FLOW)
    x = passes_of(model, steps=1)[0].x
    x, given = x[:, :16], x[:, 16:]
    scheduler.set_timesteps(12, sigmas=np.linspace(0.999, 0, 13)[:-1])
    with torch.inference_mode():
        for time in scheduler.timesteps:
            velocity = model.model.diffusion_model(torch.cat([x, given], 1), time[None], None)
            x = scheduler.step(velocity, time, x).prev_sample
    solvers = "auto", "euler", "uni_pc", "uni_pc_bh2"
    default, *others = (torch.dist(run(model, 12, sampler=solver), x) for solver in solvers)
    assert 2 * default < min(others)

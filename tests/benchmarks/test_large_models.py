"""What the docs say of the large models at their true size, which needs no weights."""

import importlib

import pytest
import torch

from generaser_core.host import PACK

GB = 1024**3


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(PACK / "benchmarks")
    return importlib.import_module


@pytest.mark.parametrize("name", ["svor", "rose", "effecterase", "minimax", "wan2.1"])
def test_by_the_hosts_formulas_a_1_3b_model_fits_12_gb(benchmark, name):
    needs = benchmark("memory").needs(name, 12 * GB)
    assert 2 * GB < needs.weights < needs.sampling < 12 * GB
    assert max(needs.encode, needs.decode) < 12 * GB
    assert (needs.decode_untiled > 12 * GB) == (name == "svor")


def test_the_count_of_a_pass_includes_attention(benchmark):
    counting, true_size = benchmark("counting"), benchmark("true_size")
    sizes = true_size.WAN_1_3B | {"num_layers": 1}
    network = true_size.stand_in("minimax", sizes, "meta").model.diffusion_model
    tokens, dim = 21 * 30 * 52, sizes["dim"]
    x, timestep = counting.meta(1, 48, 21, 60, 104), torch.empty(1, device="meta")
    counted = counting.count(lambda: network(x, timestep, None, transformer_options=counting.SDPA))
    by_hand = 2 * tokens * dim * (4 * dim + 2 * sizes["ffn_dim"] + 2 * tokens)
    assert counted == pytest.approx(by_hand, rel=0.01)


def test_an_ld_cfg_step_costs_little_more_than_three_stock_passes(benchmark):
    sizes = benchmark("true_size").WAN_1_3B | {"num_layers": 2}
    assert 3 < benchmark("fusion_cost").counted_ratio("wan2.1", sizes, (21, 60, 104)) < 3.15

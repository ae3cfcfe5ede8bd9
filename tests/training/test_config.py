import pytest

from generaser_core.errors import GenEraserError
from generaser_core.host import PACK
from generaser_core.model.checkpoint import read_header
from generaser_core.recipes.loading import NANO
from generaser_core.training.config import read_config

CONFIGS = PACK / "configs"


@pytest.mark.parametrize("name", ["wan2.1-1.3b", "wan2.2-5b"])
def test_the_papers_configs_hold_the_numbers_of_section_4(name):
    config = read_config(CONFIGS / f"{name}.toml")
    stages = config.locator, config.preserver, config.fusion
    assert (config.text_dropout, config.mask_dropout, config.boundary) == (0.1, 0.2, 0.875)
    assert [stage.steps for stage in stages] == [12500, 20000, 1800]
    assert {stage.batch for stage in stages} == {2 * 16}
    assert config.locator.data == config.fusion.data == {"vor": 1, "rose": 1}
    assert config.preserver.data == {"rose": 1}


def test_the_shipped_config_describes_the_shipped_weights():
    network = dict(read_config(CONFIGS / "nano.toml").network)
    assert network.items() <= dict(read_header(NANO / "locator.safetensors")[0].transformer).items()


def test_a_config_saved_on_windows_reads_the_same(tmp_path):
    original = CONFIGS / "lora-24gb.toml"
    (tmp_path / "a.toml").write_text(original.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_config(tmp_path / "a.toml") == read_config(original)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("save_every", "save_evry", "save_evry: Extra"),
        ("rank = 64", "rank = 0", r"lora\.rank"),
        ("1e-4", "inf", r"locator\.learning_rate"),
        ("{ rose = 1 }", "{ rows = 1 }", "trains on rows"),
        ('"wan2.1-rose"', '"wan3"', "family: Input should be"),
        ("data/ROSE", r"data\rose", r"data\.rose\.root.*backslash"),
        ("runs/cache", "", r"clips\.cache.*empty"),
        ("mask_dropout = 0.2", "mask_dropout = 0.95", "more than 1"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, message):
    (tmp_path / "bad.toml").write_text((CONFIGS / "lora-24gb.toml").read_text().replace(old, new))
    with pytest.raises(GenEraserError, match=message):
        read_config(tmp_path / "bad.toml")

"""Every workflow, today's and the released ones, in the real frontend and then in the server.

nano is trained. The other models are tiny and random, so their runs show the wiring alone.
"""

import frontend
import numpy as np
import published
import pytest
import stand_ins
import tiny
import torch
from comfy_server import SAMPLE, WORKFLOW, read_workflow
from environment import ROOT
from safetensors.torch import load_file
from tiny_job import CLIP, FILES, is_erased, on_tiny_clip

from generaser_core.model.checkpoint import save_checkpoint
from generaser_core.recipes.catalogue import BY_NAME
from generaser_core.recipes.files import WAN_VAE
from generaser_core.recipes.loading import NANO
from generaser_core.shot.read import read_clip, read_masks

SHIPPED = {path.stem: read_workflow(path) for path in sorted(WORKFLOW.parent.glob("*.json"))}
RELEASED = sorted(ROOT.glob("tests/released/workflows/*.json"))
ALL = SHIPPED | {f"released/{path.stem}": read_workflow(path) for path in RELEASED}
# No small model can stand in for the first two, and a random VACE paints noise.
STOPS_AT = {
    "mask_from_text_with_sam3": "CheckpointLoaderSimple",
    "automatic_prompt": "GenEraserDescribe",
    "composite_after_another_remover": "GenEraserComposite: The result does not show the same",
}
CHEAPER = {
    "GenEraserDescribe": {"model": "not-installed"},
    "GenEraserErase": {"quality": "draft"},
    "GenEraserOverlay": {"quality": "draft"},
    "GenEraserSampler": {"steps": 2},
    "ImageScale": {"width": 96, "height": 64},
    "KSampler": {"steps": 2},
}


def linked_files(workflow):
    return [model for node in workflow["nodes"] for model in node["properties"].get("models", [])]


def types_in(workflow):
    return {node["type"] for node in workflow["nodes"]}


@pytest.fixture(scope="module")
def models(server):
    """Every file that a workflow links to: tiny and random, or else empty."""
    folder = server.folder / "models"
    for file in (file for workflow in ALL.values() for file in linked_files(workflow)):
        (folder / file["directory"]).mkdir(parents=True, exist_ok=True)
        (folder / file["directory"] / file["name"]).touch()
    (folder / "text_encoders" / stand_ins.NARROW_ENCODER).touch()
    published.save(folder / "vae" / WAN_VAE.name, tiny.vae_weights("wan2.1"))
    for name, remover in BY_NAME.items():
        published.load_inputs(name, folder)
        if base := remover.parts.get("base"):
            weights = tiny.random_like(published.BASES[name](published.TINY), 0)
            published.save(folder / base.folder / base.name, weights)
    for role in ("locator", "preserver"):
        path = folder / "diffusion_models" / f"{role}.safetensors"
        save_checkpoint(path, *tiny.random_expert(role=role))
    return folder


@pytest.fixture(scope="module")
def page(server, models):
    with frontend.open_frontend(server) as opened:
        yield opened


def result_of(server, prompt):
    (result,) = (file for file in server.run(prompt) if "before_after" not in file.name)
    return server.output / result


def change_in_mask(path):
    change = np.stack(read_clip(path).frames).astype(int) - np.stack(CLIP.source)
    return np.abs(change[np.stack(CLIP.masks)]).mean()


def widget_names(node):
    return [slot["name"] for slot in node["inputs"] if slot.get("widget")]


def connections(workflow):
    nodes = {node["id"]: node for node in workflow["nodes"]}
    return {
        (a, nodes[a]["outputs"][output]["name"], b, nodes[b]["inputs"][slot]["name"])
        for _, a, output, b, slot, _ in workflow["links"]
    }


def check_opened_whole(saved, held):
    """A node may have gained widgets since it was saved, but only at its end."""
    assert connections(held) == connections(saved)
    nodes = {node["id"]: node for node in held["nodes"]}
    for node in saved["nodes"]:
        names, values = widget_names(node), node.get("widgets_values") or []
        assert names or not values or node["type"] == "MarkdownNote"
        assert widget_names(nodes[node["id"]])[: len(names)] == names
        assert (nodes[node["id"]].get("widgets_values") or [])[: len(values)] == values


@pytest.mark.parametrize("name", ALL)
def test_a_workflow_opens_whole_and_runs(server, page, name):
    held, prompt = frontend.load(page, ALL[name])
    assert types_in(held) <= set(page.evaluate("Object.keys(LiteGraph.registered_node_types)"))
    check_opened_whole(ALL[name], held)
    narrow = {"CLIPLoader": {"clip_name": stand_ins.NARROW_ENCODER}}
    on_tiny_clip(prompt, **CHEAPER, **narrow if "GenEraserLoader" in types_in(held) else {})
    if name in STOPS_AT:
        with pytest.raises(RuntimeError, match=f"^{STOPS_AT[name]}"):
            server.run(prompt)
    elif "GenEraserNanoLoader" in types_in(held):
        assert is_erased(result_of(server, prompt))
    else:
        assert change_in_mask(result_of(server, prompt)) > 20


def test_a_widget_that_was_added_in_the_middle_would_be_noticed(page):
    older = read_workflow()
    (erase,) = (node for node in older["nodes"] if node["type"] == "GenEraserErase")
    del erase["widgets_values"][widget_names(erase).index("first_frame")]
    erase["inputs"] = [slot for slot in erase["inputs"] if slot["name"] != "first_frame"]
    with pytest.raises(AssertionError, match="first_frame"):
        check_opened_whole(older, frontend.load(page, older)[0])


def test_composite_finishes_another_removers_small_result(server, page):
    """What VACE is given, with the object blanked, stands in for what it paints."""
    _, prompt = frontend.load(page, SHIPPED["composite_after_another_remover"])
    on_tiny_clip(prompt, **CHEAPER)
    keys = {node["class_type"]: key for key, node in prompt.items()}
    prompt[keys["GenEraserComposite"]]["inputs"]["result"] = [keys["ImageCompositeMasked"], 0]
    assert change_in_mask(result_of(server, prompt)) > 20


def test_a_lora_reaches_the_experts_under_the_stock_sampler(server, page, models):
    workflow = read_workflow(WORKFLOW.with_stem("stock_sampler_with_lora"))
    plain = result_of(server, on_tiny_clip(frontend.load(page, workflow)[1]))
    for role in ("locator", "preserver"):
        rows, columns = load_file(NANO / f"{role}.safetensors")["blocks.0.ffn.0.weight"].shape
        shapes = {"down": torch.empty(2, columns), "up": torch.empty(rows, 2)}
        lora = {f"diffusion_model.blocks.0.ffn.0.lora_{k}.weight": v for k, v in shapes.items()}
        published.save(models / "loras" / f"{role}_lora.safetensors", tiny.random_like(lora, 0))
    for node in workflow["nodes"]:
        node["mode"] = 0
    patched = result_of(server, on_tiny_clip(frontend.load(page, workflow)[1]))
    assert not np.array_equal(read_clip(plain).frames, read_clip(patched).frames)


def test_the_quick_template_erases_the_sample_from_the_page(server, page):
    frontend.open_template(page, WORKFLOW.stem)
    assert len(page.evaluate("app.graphToPrompt().then(prompt => prompt.output)")) <= 6
    frontend.press_run(page)
    frontend.wait_for_still(page, "GenEraserErase")
    result = np.stack(read_clip(server.output / frontend.video_on(page, "GenEraserErase")).frames)
    compared = server.output / frontend.video_on(page, "GenEraserBeforeAfter")
    source = np.stack(read_clip(SAMPLE / "generaser_sample.mp4").frames)
    mask = np.stack(read_masks(SAMPLE / "generaser_sample_mask.mp4"))

    def red_share(frames):
        red, green, _ = frames[mask].T
        return np.mean(red > 2.5 * green)

    assert red_share(source) > 0.2 > 0.002 > red_share(result)
    left, right = np.split(np.stack(read_clip(compared).frames), 2, axis=2)
    assert red_share(left) > 0.2 > 0.002 > red_share(right)


def open_on_tiny_clip(page, name):
    frontend.load(page, SHIPPED[name])
    for sample, small in FILES.items():
        frontend.change_widget(page, sample, small)


def test_the_sampler_shows_a_live_preview(page):
    open_on_tiny_clip(page, "paper_node_by_node")
    frontend.change_widget(page, "the red person", "the box")
    frontend.press_run(page)
    assert frontend.wait_for_still(page, "GenEraserSampler") > 100
    frontend.video_on(page, "GenEraserBeforeAfter")


def test_erase_names_a_file_that_a_browser_cannot_play(server, page):
    open_on_tiny_clip(page, WORKFLOW.stem)
    frontend.change_widget(page, "h264", "prores")
    frontend.press_run(page)
    name = frontend.text_on(page, "GenEraserErase").removeprefix("Saved as ")
    assert name.endswith(".mov")
    assert is_erased(server.output / name)
    frontend.video_on(page, "GenEraserBeforeAfter")
    assert "generaser-text" not in page.evaluate("app.graphToPrompt().then(JSON.stringify)")


def test_every_node_is_in_a_workflow(server):
    ours = {name for name in server.call("/object_info") if name.startswith("GenEraser")}
    assert ours == {t for w in SHIPPED.values() for t in types_in(w) if t.startswith("GenEraser")}


@pytest.mark.parametrize("name", SHIPPED)
def test_a_workflow_has_groups_a_note_and_a_thumbnail(name):
    assert SHIPPED[name]["groups"]
    assert "MarkdownNote" in types_in(SHIPPED[name])
    assert read_clip(WORKFLOW.with_name(f"{name}.jpg")).count == 1


@pytest.mark.parametrize(
    ("name", "removers"),
    [
        *((f"erase_with_{name}", [name]) for name in BY_NAME),
        ("experimental_svor_then_rose", ["svor", "rose"]),
    ],
)
def test_a_removers_workflow_links_to_just_the_files_that_it_needs(name, removers):
    needed = [file for remover in removers for file in BY_NAME[remover].all_files().values()]
    assert {(m["directory"], m["name"], m["url"]) for m in linked_files(SHIPPED[name])} == {
        (file.folder, file.name, file.url) for file in needed
    }

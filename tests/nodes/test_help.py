"""What an artist can read about each node without leaving ComfyUI."""

import re

import nodes
import pytest
from environment import ROOT

PAGES = {path.stem: path.read_text(encoding="utf-8") for path in ROOT.glob("web/docs/*.md")}


@pytest.fixture(scope="module")
def schemas(node):
    ours = (cls for name, cls in nodes.NODE_CLASS_MAPPINGS.items() if name.startswith("GenEraser"))
    return {schema.node_id: schema for schema in (cls.define_schema() for cls in ours)}


def test_every_node_has_a_help_page_that_the_index_links_to(schemas):
    index = (ROOT / "docs" / "nodes.md").read_text(encoding="utf-8")
    assert schemas.keys() == PAGES.keys() == set(re.findall(r"web/docs/(\w+)\.md", index))


@pytest.mark.parametrize("name", sorted(PAGES))
def test_every_input_and_output_has_a_tooltip_and_is_on_the_help_page(schemas, name):
    sockets = [*schemas[name].inputs, *schemas[name].outputs]
    assert schemas[name].description
    assert [each.id for each in sockets if not each.tooltip] == []
    assert [each.id for each in sockets if f"`{each.id}`" not in PAGES[name]] == []

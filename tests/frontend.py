"""The host's real frontend, in a headless Chromium that reaches the test server alone."""

from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from environment import find_chromium
from playwright.sync_api import sync_playwright

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
SETTINGS = {
    "Comfy.TutorialCompleted": True,
    "Comfy.Execution.PreviewMethod": "auto",
    "Comfy.Minimap.Visible": False,
    "LiteGraph.Canvas.MaximumFps": 10,
}
# In milliseconds, for a busy machine.
PATIENCE = 300_000


@contextmanager
def open_frontend(server):
    server.call("/settings", SETTINGS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=OFFLINE)
        page = browser.new_page(viewport={"width": 1600, "height": 900})
        page.set_default_timeout(PATIENCE)
        page.goto(server.url)
        page.wait_for_function("!!window.app?.extensionManager.workflow.activeWorkflow")
        yield page
        browser.close()


def load(page, workflow):
    """The workflow as the frontend now holds it, and the prompt that it would queue."""
    return page.evaluate(
        """async workflow => {
            await app.loadGraphData(workflow)
            const held = app.graph.serialize(), prompt = (await app.graphToPrompt()).output
            return JSON.parse(JSON.stringify([held, prompt]))
        }""",
        workflow,
    )


def open_template(page, name):
    """From the Templates browser, as an artist would."""
    page.get_by_role("button", name="Templates").click()
    page.get_by_test_id(f"template-workflow-{name}").click()
    page.wait_for_function(
        "name => app.extensionManager.workflow.activeWorkflow.filename == name", arg=name
    )


def change_widget(page, old, new):
    page.evaluate(
        """([old, value]) => {
            const widgets = app.graph.nodes.flatMap(node => node.widgets ?? [])
            widgets.find(widget => widget.value === old).value = value
        }""",
        [old, new],
    )


def press_run(page):
    page.get_by_test_id("queue-button").click()


def wait_for_still(page, node_type):
    """The width of the picture that comes to be drawn on the node."""
    return _wait_for(page, node_type, "imgs?.[0]?.naturalWidth")


def video_on(page, node_type):
    """The file that the node comes to play, relative to the output folder."""
    query = parse_qs(urlsplit(_wait_for(page, node_type, "videoContainer?.firstChild.src")).query)
    return Path(*query["subfolder"], *query["filename"])


def text_on(page, node_type):
    box = "widgets.find(widget => widget.name == 'generaser-text')"
    return _wait_for(page, node_type, f"{box}?.element.value")


def _wait_for(page, node_type, member):
    found = f"type => app.graph.nodes.find(node => node.type == type).{member}"
    return page.wait_for_function(found, arg=node_type, polling=50).json_value()

// The frontend shows a text output on its own Preview as Text alone. This shows ours, as plain text
// that can be copied: the prompt that Describe wrote, and a file that Erase cannot play.
import { app } from "../../scripts/app.js";

const NAME = "generaser-text";

function addBox(node, placeholder = "") {
  const box = Object.assign(document.createElement("textarea"), {
    className: "comfy-multiline-input",
    placeholder,
    readOnly: true,
  });
  const options = { serialize: false, getMinHeight: () => 110 };
  const widget = node.addDOMWidget(NAME, "text", box, options);
  // The option keeps it out of the queued prompt, and the property out of the saved workflow.
  widget.serialize = false;
  return widget;
}

function showText(node, lines) {
  const widget = node.widgets?.find((each) => each.name === NAME);
  if (lines) (widget ?? addBox(node)).element.value = lines.join("\n");
  else if (widget) node.removeWidget(widget);
}

app.registerExtension({
  name: "GenEraser.TextOutput",
  nodeCreated(node) {
    if (!node.comfyClass?.startsWith("GenEraser")) return;
    if (node.comfyClass === "GenEraserDescribe") addBox(node, "The prompt appears here.");
    const { onExecuted } = node;
    node.onExecuted = function (output) {
      onExecuted?.call(this, output);
      showText(this, output?.text);
    };
  },
});

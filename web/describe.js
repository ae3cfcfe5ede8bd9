// Shows the prompt that GenEraser Describe wrote on its node, as plain text that can be copied.
import { app } from "../../scripts/app.js";

app.registerExtension({
  name: "GenEraser.Describe",
  nodeCreated(node) {
    if (node.comfyClass !== "GenEraserDescribe") return;
    const box = Object.assign(document.createElement("textarea"), {
      className: "comfy-multiline-input",
      placeholder: "The prompt appears here.",
      readOnly: true,
    });
    // The option keeps it out of the queued prompt, and the property out of the saved workflow.
    const options = { serialize: false, getMinHeight: () => 110 };
    node.addDOMWidget("written", "text", box, options).serialize = false;

    const onExecuted = node.onExecuted;
    node.onExecuted = function (output) {
      onExecuted?.call(this, output);
      box.value = output?.text?.[0] ?? "";
    };
  },
});

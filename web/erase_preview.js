// Erase shows still pictures while it samples, and then a video. The frontend expects one kind for
// each node: left alone, it keeps the last still in the place of the result, and on the next run
// tries to play the stills. So each kind is cleared when the other arrives.
import { app } from "../../scripts/app.js";

const STILL = "$$canvas-image-preview";
const VIDEO = "video-preview";

const keyOf = (node) => (node.graph.isRootGraph ? node.id : `${node.graph.id}:${node.id}`);

function removeWidget(node, name) {
  const widget = node.widgets.find((each) => each.name === name);
  if (widget) node.removeWidget(widget);
}

function showOneKind(node) {
  if (app.nodePreviewImages[keyOf(node)]) {
    delete app.nodeOutputs[keyOf(node)];
    node.videoContainer = node.previewMediaType = undefined;
    removeWidget(node, VIDEO);
  } else {
    node.imgs = undefined;
    removeWidget(node, STILL);
  }
}

app.registerExtension({
  name: "GenEraser.ErasePreview",
  beforeRegisterNodeDef(type, definition) {
    if (definition.name !== "GenEraserErase") return;
    const { onDrawBackground, onExecuted } = type.prototype;
    type.prototype.onExecuted = function (...args) {
      delete app.nodePreviewImages[keyOf(this)];
      return onExecuted?.apply(this, args);
    };
    type.prototype.onDrawBackground = function (...args) {
      if (this.graph) showOneKind(this);
      return onDrawBackground?.apply(this, args);
    };
  },
});

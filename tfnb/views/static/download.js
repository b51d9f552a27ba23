// Renders a button that asks the kernel for a file and saves it.

import { html } from "./dom.js";
import { defineWidget, onModelEvent, onReply, saveFile } from "./kernel.js";

export default defineWidget((model, el, signal) => {
  const viewId = onReply(model, signal, saveFile);
  const onclick = () => model.send({ view: viewId });
  const button = html("button", { class: "jupyter-widgets jupyter-button tfnb-auto", onclick });
  const update = () => {
    button.textContent = model.get("label");
    button.disabled = model.get("disabled");
  };
  onModelEvent(model, signal, "change:label", update);
  onModelEvent(model, signal, "change:disabled", update);
  update();
  el.append(button);
});

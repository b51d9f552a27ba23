// Renders the buttons that send files or a folder to the kernel.

import { html } from "./dom.js";
import { onDrop } from "./drop.js";
import { defineWidget } from "./kernel.js";
import { uploader } from "./sending.js";

export default defineWidget((model, el, signal) => {
  const enqueue = uploader(model, signal, (text) => (status.textContent = text));

  function onchange() {
    const files = [...input.files].map((file) => ({
      name: file.webkitRelativePath || file.name,
      file,
    }));
    input.value = "";
    enqueue(files);
  }

  function chooser([label, title, isFolder]) {
    const onclick = () => {
      input.webkitdirectory = isFolder;
      input.click();
    };
    const attributes = { class: "jupyter-widgets jupyter-button tfnb-auto", title, onclick };
    return html("button", attributes, label);
  }

  const input = html("input", { type: "file", multiple: "", hidden: "", onchange });
  const status = html("span", { role: "status" });
  el.append(
    html("div", { class: "tfnb-upload" }, input, model.get("buttons").map(chooser), status),
  );
  if (model.get("drop_hint")) onDrop(el, signal, model.get("drop_hint"), enqueue);
});

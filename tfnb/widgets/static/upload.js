// Renders a button that sends files to the kernel in pieces, waiting for a reply to each.

import { html } from "./dom.js";
import { defineWidget, onReply } from "./kernel.js";

const PIECE_BYTES = 4 << 20;

export default defineWidget((model, el, signal) => {
  let resolveReply = (_isOk) => {};
  const viewId = onReply(model, signal, (message) => resolveReply(message.ok));
  const request = (message, buffers) =>
    new Promise((resolve) => {
      resolveReply = resolve;
      model.send({ ...message, view: viewId }, undefined, buffers);
    });

  async function upload(files) {
    const total = files.reduce((sum, file) => sum + file.size, 1);
    let sent = 0;
    if (!(await request({ step: "start" }))) return;
    for (const file of files) {
      for (let offset = 0; offset === 0 || offset < file.size; offset += PIECE_BYTES) {
        const piece = await file.slice(offset, offset + PIECE_BYTES).arrayBuffer();
        if (!(await request({ step: "piece", name: file.name }, [piece]))) return;
        sent += piece.byteLength;
        button.textContent = `${Math.round((100 * sent) / total)}%`;
      }
    }
    await request({ step: "end" });
  }

  async function onchange() {
    button.disabled = true;
    try {
      if (input.files.length) await upload([...input.files]);
    } finally {
      Object.assign(button, { disabled: false, textContent: "Upload…" });
      input.value = "";
    }
  }

  const input = html("input", { type: "file", multiple: "", hidden: "", onchange });
  const title = "A model's file, with its checkpoint's files if it has any";
  const attributes = { class: "jupyter-widgets jupyter-button tfnb-auto", title };
  const button = html("button", { ...attributes, onclick: () => input.click() }, "Upload…");
  el.append(input, button);
});

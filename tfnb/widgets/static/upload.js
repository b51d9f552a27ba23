// Renders the buttons that send files or a folder to the kernel in pieces, each with a reply.

import { html } from "./dom.js";
import { onDrop } from "./drop.js";
import { defineWidget, onReply } from "./kernel.js";

const PIECE_BYTES = 4 << 20;

export default defineWidget((model, el, signal) => {
  let resolveReply = (_reply) => {};
  const viewId = onReply(model, signal, (reply) => resolveReply(reply));
  const request = (message, buffers) =>
    new Promise((resolve) => {
      resolveReply = resolve;
      model.send({ ...message, view: viewId }, undefined, buffers);
    });

  async function upload(files) {
    const { ok, wanted } = await request({ step: "start", names: files.map(({ name }) => name) });
    if (!ok) return;
    const total = wanted.reduce((sum, index) => sum + files[index].file.size, 1);
    let sent = 0;
    for (const index of wanted) {
      const { file } = files[index];
      for (let offset = 0; offset === 0 || offset < file.size; offset += PIECE_BYTES) {
        const piece = await file.slice(offset, offset + PIECE_BYTES).arrayBuffer();
        if (!(await request({ step: "piece", index }, [piece])).ok) return;
        sent += piece.byteLength;
        status.textContent = `Uploading… ${Math.round((100 * sent) / total)}%`;
      }
    }
    await request({ step: "end" });
  }

  // An upload that comes while another is on its way waits its turn.
  let queue = Promise.resolve();
  function enqueue(files) {
    queue = queue.then(async () => {
      status.textContent = "Uploading…";
      try {
        await upload(await files);
      } catch (error) {
        await request({ step: "fail", reason: error.message });
      }
      status.textContent = "";
    });
  }

  function onchange() {
    const files = [...input.files].map((file) => ({
      name: file.webkitRelativePath || file.name,
      file,
    }));
    input.value = "";
    enqueue(files);
  }

  function chooser(label, title, isFolder) {
    const onclick = () => {
      input.webkitdirectory = isFolder;
      input.click();
    };
    const attributes = { class: "jupyter-widgets jupyter-button tfnb-auto", title, onclick };
    return html("button", attributes, label);
  }

  const input = html("input", { type: "file", multiple: "", hidden: "", onchange });
  const status = html("span", { role: "status" });
  const files = chooser("Upload files…", "A model's files or its archive, or its weights", false);
  const folder = chooser("Upload a folder…", "A model's folder, or its variables or assets", true);
  el.append(html("div", { class: "tfnb-upload" }, input, files, folder, status));
  onDrop(el, signal, enqueue);
});

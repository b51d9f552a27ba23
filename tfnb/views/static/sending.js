// Sends files to the kernel in pieces, each of which gets a reply.

import { onReply } from "./kernel.js";

const PIECE_BYTES = 4 << 20;

/**
 * Returns a function that uploads `{ name, file }` pairs, or a promise of them.
 *
 * Its second argument is added to each message. `say` is called with the progress, as text.
 */
export function uploader(model, signal, say) {
  let resolveReply = (_reply) => {};
  const viewId = onReply(model, signal, (reply) => resolveReply(reply));

  async function upload(files, request) {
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
        say(`Uploading… ${Math.round((100 * sent) / total)}%`);
      }
    }
    await request({ step: "end" });
  }

  // An upload that comes while another is on its way waits its turn.
  let queue = Promise.resolve();
  return (files, about = {}) => {
    const request = (message, buffers) =>
      new Promise((resolve) => {
        resolveReply = resolve;
        model.send({ ...about, ...message, view: viewId }, undefined, buffers);
      });
    queue = queue.then(async () => {
      say("Uploading…");
      try {
        await upload(await files, request);
      } catch (error) {
        await request({ step: "fail", reason: error.message });
      }
      say("");
    });
  };
}

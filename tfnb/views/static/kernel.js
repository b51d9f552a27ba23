// Connects a widget's view to its model in the kernel.

import { html } from "./dom.js";
import { watchKernel } from "./liveness.js";

/**
 * Wraps `render(model, el, signal)` as the object that anywidget expects a module to export.
 *
 * The signal aborts when the view is removed from the page. Once the kernel has gone, the widget says
 * so, and what it sends is dropped.
 */
export function defineWidget(render) {
  return {
    render({ model, el }) {
      const controller = new AbortController();
      const isGone = watchKernel(model, el, controller.signal);
      const send = (...message) => isGone() || model.send(...message);
      render({ ...model, send }, el, controller.signal);
      return () => controller.abort();
    },
  };
}

/** Calls `handle` on each of the model's events of one name, until the signal aborts. */
export function onModelEvent(model, signal, event, handle) {
  model.on(event, handle);
  signal.addEventListener("abort", () => model.off(event, handle));
}

/**
 * Calls `handle` on the kernel's replies to one view, and returns the id that the view must send.
 *
 * A widget may be on the page twice, and each reply is only for the view that asked.
 */
export function onReply(model, signal, handle) {
  const viewId = Math.random().toString(36).slice(2);
  onModelEvent(model, signal, "msg:custom", (message, buffers) => {
    if (message.view === viewId) handle(message, buffers);
  });
  return viewId;
}

/** Starts the browser's download of a file that the kernel has sent. */
export function saveFile(message, buffers) {
  const href = URL.createObjectURL(new Blob(buffers));
  html("a", { href, download: message.file }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

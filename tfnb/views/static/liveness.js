// Notices that a widget's kernel has gone, and then says so and switches the controls off.

import { html } from "./dom.js";

const ENDED = ["restarting", "autorestarting", "terminating", "dead"];
const NOTICE = "The kernel behind this widget has stopped or cannot be reached. " +
  "Run the cell again to use it.";

/**
 * Watches the kernel until the signal aborts, and returns a function that says whether it has gone.
 *
 * ipywidgets marks a widget as disconnected after a restart, but not after a shutdown or a crash.
 * Front ends that are built on JupyterLab tell of those through their connection to the kernel.
 */
export function watchKernel(model, el, signal) {
  const kernel = model.widget_manager?.kernel;
  let hasEnded = false;
  const onStatus = (_kernel, status) => (hasEnded ||= ENDED.includes(status));
  const isGone = () =>
    Boolean(
      hasEnded || kernel?.isDisposed || kernel?.connectionStatus === "disconnected" ||
        el.closest(".jupyter-widgets-disconnected"),
    );
  kernel?.statusChanged?.connect(onStatus);
  const timer = setInterval(() => show(el.closest(".tfnb-widget"), isGone()), 300);
  signal.addEventListener("abort", () => {
    clearInterval(timer);
    kernel?.statusChanged?.disconnect(onStatus);
  });
  return isGone;
}

/** Adds or removes the notice on a whole explorer or form. Its diagram can still pan and zoom. */
function show(root, isGone) {
  if (!root || root.classList.contains("tfnb-gone") === isGone) return;
  root.classList.toggle("tfnb-gone", isGone);
  root.querySelector(".tfnb-no-kernel")?.remove();
  for (const part of root.children) {
    const hasControls = part.querySelector("button, input, select, textarea");
    part.inert = isGone && hasControls && !part.querySelector(".tfnb-viewer");
  }
  if (isGone) root.prepend(html("div", { class: "tfnb-no-kernel", role: "status" }, NOTICE));
}

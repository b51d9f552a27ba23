// Renders a text box that tells the kernel of every Enter, even if its text is what it was.

import { html } from "./dom.js";
import { defineWidget, onModelEvent } from "./kernel.js";

// The kernel hears of the typing when it pauses for so long, and not at every key.
const PAUSE_MS = 100;

export default defineWidget((model, el, signal) => {
  let timer;
  const send = (presses = 0) => {
    clearTimeout(timer);
    // In this order, the kernel takes note of the text before it acts on an Enter.
    model.set("value", input.value);
    model.set("entered", model.get("entered") + presses);
    model.save_changes();
  };
  signal.addEventListener("abort", () => clearTimeout(timer));
  const input = html("input", {
    type: "text",
    spellcheck: "false",
    oninput: () => {
      clearTimeout(timer);
      timer = setTimeout(send, PAUSE_MS);
    },
    onblur: () => send(),
    // A message could overtake the last keys while the kernel is busy. State keeps its order.
    onkeydown: (event) => {
      if (event.key === "Enter" && !event.isComposing) send(1);
    },
  });
  const label = html("label", { class: "widget-label", onclick: () => input.focus() });
  const showLabel = () => {
    label.textContent = model.get("description");
    label.style.display = label.textContent ? "" : "none";
    input.placeholder = model.get("placeholder");
    input.setAttribute("aria-label", label.textContent || input.placeholder);
  };
  const showValue = () => {
    if (input.value !== model.get("value")) input.value = model.get("value");
  };
  onModelEvent(model, signal, "change:description", showLabel);
  onModelEvent(model, signal, "change:placeholder", showLabel);
  onModelEvent(model, signal, "change:value", showValue);
  showLabel();
  showValue();
  el.classList.add("jupyter-widgets", "widget-inline-hbox", "widget-text");
  el.append(label, input);
});

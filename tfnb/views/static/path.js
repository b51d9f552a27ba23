// Renders a text box that tells the kernel of every Enter, even if its text is what it was.

import { html } from "./dom.js";
import { defineWidget, onModelEvent } from "./kernel.js";

export default defineWidget((model, el, signal) => {
  const send = (name, value) => {
    model.set(name, value);
    model.save_changes();
  };
  const input = html("input", {
    type: "text",
    spellcheck: "false",
    oninput: () => send("value", input.value),
    // A message could overtake the last keys while the kernel is busy. State keeps its order.
    onkeydown: (event) => {
      if (event.key === "Enter" && !event.isComposing) send("entered", model.get("entered") + 1);
    },
  });
  const label = html("label", { class: "widget-label", onclick: () => input.focus() });
  const update = () => {
    label.textContent = model.get("description");
    label.style.display = label.textContent ? "" : "none";
    input.placeholder = model.get("placeholder");
    input.setAttribute("aria-label", label.textContent || input.placeholder);
    if (input.value !== model.get("value")) input.value = model.get("value");
  };
  for (const name of ["description", "placeholder", "value"]) {
    onModelEvent(model, signal, `change:${name}`, update);
  }
  update();
  el.classList.add("jupyter-widgets", "widget-inline-hbox", "widget-text");
  el.append(label, input);
});

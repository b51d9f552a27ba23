// Builds the side panel's pictures of tensors, with a way through their channels and iterations.

import { button, html } from "./dom.js";

/** Returns the elements for the `panel` trait's `values`. Their controls call `send`. */
export function valueElements({ title, choices, pictures, remark }, send) {
  return [
    html("h5", {}, title),
    ...choices.map((choice) => chooser(choice, send)),
    ...pictures.map(picture),
    remark && html("p", { class: "tfnb-hint" }, remark),
  ];
}

function picture({ label, svg, text }) {
  const content = html("div", {}, text);
  // The kernel has escaped all text in this.
  if (svg) content.innerHTML = svg;
  const caption = label && html("figcaption", {}, label);
  return html("figure", { class: "tfnb-value" }, caption || null, content);
}

/** Returns the controls for one axis. Before its first channel comes the sheet of them all. */
function chooser({ name, at, count }, send) {
  const choose = (value) => send({ do: "choose", name, at: value });
  const isSheet = name === "channel";
  const place = at ?? (isSheet ? -1 : 0);
  const go = (to) => choose(to < 0 ? null : Math.min(to, count - 1));
  const goToTyped = () => go(/^\d+$/.test(field.value.trim()) ? Number(field.value) : -1);
  const field = html("input", {
    type: "text",
    inputmode: "numeric",
    value: at ?? "",
    placeholder: isSheet ? "all" : "0",
    "aria-label": `Which ${name}`,
    onchange: goToTyped,
    // JupyterLab keeps Enter from ending the input.
    onkeydown: (event) => event.key === "Enter" && goToTyped(),
  });
  const disabled = (isOff) => ({ disabled: isOff && "" });
  return html(
    "div",
    { class: "tfnb-actions tfnb-choice-row" },
    html("span", {}, name),
    button("‹", `Previous ${name}`, () => go(place - 1), disabled(place < (isSheet ? 0 : 1))),
    field,
    button("›", `Next ${name}`, () => go(place + 1), disabled(place + 1 >= count)),
    `of ${count.toLocaleString("en")}`,
  );
}

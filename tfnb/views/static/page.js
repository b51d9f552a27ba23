// Starts the viewer on an exported page, with a search box, a choice of colours and of tables.

import { button, html } from "./dom.js";
import { Offline } from "./offline.js";
import { renderViewer } from "./viewer.js";

function start(el, data) {
  const state = new Offline(data);
  const changes = new EventTarget();
  const constants = { view: data.view, height: Math.max(420, Math.round(innerHeight * 0.7)) };
  const act = (action) => (...given) => {
    action(...given);
    changes.dispatchEvent(new Event("change:paint"));
  };
  const model = {
    get: (trait) => constants[trait] ?? state[trait],
    on: (event, handle) => changes.addEventListener(event, handle),
    send: act((message) => state.take(message)),
  };

  const search = html("input", {
    type: "search",
    placeholder: "Search names, ops and dtypes, and press Enter",
    "aria-label": "Search",
    onkeydown: (event) => event.key === "Enter" && act(() => state.search(search.value.trim()))(),
  });
  const colours = html(
    "select",
    { "aria-label": "Colours", onchange: act(() => (state.colours = colours.value)) },
    Object.keys(data.paints).map((value) => html("option", { value }, `Colour: ${value}`)),
  );
  const box = html("div", { class: "tfnb-search" }, search);
  el.append(html("div", { class: "tfnb-page-tools" }, box, colours));
  renderViewer(model, el, new AbortController().signal);

  const showTable = act((chosen) => {
    state.showTable(chosen);
    tabs.forEach((tab, index) => tab.setAttribute("aria-pressed", String(index === chosen)));
  });
  const tabs = data.tables.map(({ title }, index) => button(title, title, () => showTable(index)));
  el.querySelector(".tfnb-table").before(html("div", { class: "tfnb-actions tfnb-tabs" }, tabs));
  showTable(0);
}

export default start(
  document.getElementById("viewer"),
  JSON.parse(document.getElementById("data").textContent),
);

// Renders the graph viewer, and turns clicks and keys into messages for the kernel.

import { Camera } from "./camera.js";
import { button, html } from "./dom.js";
import { Drawing } from "./drawing.js";
import { EditControls } from "./editing.js";
import { defineWidget, onModelEvent, onReply, saveFile } from "./kernel.js";
import { panelElements } from "./panel.js";
import { Stepper } from "./stepper.js";
import { Table } from "./table.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const NEEDS_KERNEL = { class: "tfnb-needs-kernel" };
// After so long with no action, the kernel is told to renew the saved notebook's picture.
const SETTLE_MS = 400;
const KEY_HELP =
  "Arrows move, Enter opens, Backspace closes, U and D trace, F fits, + and − zoom, / searches, " +
  "comma and full stop step through a run";

/** Shows a model's traits in an element, until the signal aborts. */
export function renderViewer(model, el, signal) {
  const viewId = onReply(model, signal, saveFile);
  const send = (message) => model.send({ ...message, view: viewId });
  const sendForItem = (action, item, more) =>
    send({ do: action, item, picture: drawing?.view.picture, ...more });
  let drawing = null;
  let lastMoves = 0;
  let lastMarked = "";
  let lastPanel = "";
  // Where the group that is opening or closing was, measured from the stage's corner.
  let anchorOffset = null;

  const stage = html("div", {
    class: "tfnb-stage",
    tabindex: 0,
    role: "application",
    "aria-label": `Diagram. ${KEY_HELP}`,
  });
  const camera = new Camera(stage);
  const table = new Table(send);
  const stepper = new Stepper(send, signal);
  const focusStage = () => stage.focus({ preventScroll: true });
  const editing = new EditControls(model, signal, send, focusStage);
  const crumbs = html("nav", { class: "tfnb-crumbs", "aria-label": "Breadcrumb" });
  const panel = html("aside", { class: "tfnb-panel", "aria-live": "polite" });
  const legend = html("div", { class: "tfnb-key" });
  const errorLine = html("div", { class: "tfnb-error", role: "alert" });
  const tools = html(
    "div",
    { class: "tfnb-tools" },
    button("−", "Zoom out", () => camera.zoom(0.8)),
    button("+", "Zoom in", () => camera.zoom(1.25)),
    button("Fit", "Fit the whole diagram", () => camera.fit()),
    button("Turn", "Turn the diagram", () => send({ do: "turn" }), NEEDS_KERNEL),
    button("Reset", "Close what was opened", () => send({ do: "reset" }), NEEDS_KERNEL),
    button("SVG", "Download this view as SVG", () => send({ do: "download" }), NEEDS_KERNEL),
    html("span", {
      title: `Drag to pan, Ctrl and the wheel to zoom, double-click to open. ${KEY_HELP}.`,
    }, "?"),
  );
  const body = html(
    "div",
    { class: "tfnb-body" },
    html("div", { class: "tfnb-window" }, stage, camera.minimap),
    panel,
  );
  const root = html(
    "div",
    { class: "tfnb-viewer tex2jax_ignore mathjax_ignore", "data-lm-suppress-shortcuts": "true" },
    html("div", { class: "tfnb-bar" }, crumbs, tools),
    stepper.element,
    body,
    errorLine,
    legend,
    table.element,
  );
  el.append(root);

  /** Asks the kernel to open or close an item, and remembers where to keep it on the screen. */
  function toggle(action, key) {
    const bounds = drawing?.items.get(key)?.bounds;
    anchorOffset = bounds &&
      [bounds.x + bounds.width / 2 - camera.x, Math.max(bounds.y - camera.y, 16)];
    if (bounds) sendForItem(action, key);
  }

  /** Replaces the drawing if the kernel has sent a new picture. */
  function draw() {
    const next = model.get("view");
    // The camera can be placed only once the widget has a size on the page.
    if (!next.svg || !camera.width || next.picture === drawing?.view.picture) return;
    const isNewLayout = next.of !== drawing?.view.of;
    const before = drawing;
    drawing = new Drawing(stage, next);
    camera.setPicture(drawing.svg, next.size, drawing.boxes.map((box) => box.minimapBox));
    const anchor = drawing.items.get(next.anchor)?.bounds;
    if (!isNewLayout && next.revision !== before.view.revision) {
      camera.keepInPlace(drawing.counterparts(before, model.get("paint").selected[0]));
    } else if (anchor && anchorOffset && !isNewLayout) {
      Object.assign(camera, {
        x: anchor.x + anchor.width / 2 - anchorOffset[0],
        y: anchor.y - anchorOffset[1],
      });
      camera.apply();
    } else if (isNewLayout || model.get("paint").moves === lastMoves) {
      const [selected] = model.get("paint").selected;
      camera.showStart(drawing.items.get(selected)?.bounds ?? drawing.startBounds);
    }
    anchorOffset = null;
    crumbs.replaceChildren(
      ...next.crumbs.map((label, depth) =>
        button(label, label, () => send({ do: "leave", depth }), {
          disabled: depth + 1 === next.crumbs.length && "",
        })
      ),
    );
    root.dataset.picture = next.picture;
  }

  /** Brings the drawing, panel, legend and table up to date with the model. */
  function update() {
    const [paint, content] = [model.get("paint"), model.get("panel")];
    const wasHidden = panel.hidden;
    panel.hidden = !content.title && !content.search;
    root.hidden = !model.get("view").svg;
    body.style.height ||= `${model.get("height")}px`;
    if (!root.hidden) showPanel(content, paint);
    camera.withFixedSize(() => showDiagram(paint, wasHidden));
  }

  function showPanel(content, paint) {
    const panelState = JSON.stringify([content, paint.trace]);
    if (lastPanel !== panelState) {
      const hadFocus = panel.contains(document.activeElement);
      lastPanel = panelState;
      panel.replaceChildren(...panelElements(content, paint, send, editing.element));
      const current = panel.querySelector('[aria-current="true"]');
      if (current) current.parentElement.scrollTop = current.offsetTop - 30;
      if (hadFocus) focusStage();
    }
    const wasEditing = editing.element.contains(document.activeElement);
    editing.show(model.get("edits") ?? {});
    if (wasEditing && !editing.element.contains(document.activeElement)) focusStage();
  }

  function showDiagram(paint, wasPanelHidden) {
    const before = drawing;
    draw();
    if (!drawing) return;
    drawing.paint(paint);
    root.classList.toggle("tfnb-picking", Boolean(paint.picking));
    const swatches = paint.legend.map(([label, colour, isStroke]) =>
      html("span", {
        style: isStroke ? `border:2px solid ${colour};color:inherit` : `background:${colour}`,
      }, label)
    );
    legend.replaceChildren(
      ...swatches,
      html("i", {}, [paint.remark, drawing.view.notes].filter(Boolean).join(". ")),
    );
    table.show(model.get("page"));
    stepper.show(paint.steps);
    camera.apply();
    const current = drawing !== before && drawing.items.get(paint.current[0]);
    if (current) camera.reveal(current.bounds, false);
    const first = drawing.items.get(paint.selected[0]);
    if (first && (paint.moves !== lastMoves || (wasPanelHidden && first.minimapBox))) {
      camera.reveal(first.bounds, paint.moves !== lastMoves);
    }
    lastMoves = paint.moves;
    // What a form has just marked, such as a typed input, must not stay out of sight.
    const markedBounds = paint.marked.map((key) => drawing.items.get(key).bounds);
    const isNewlyMarked = drawing === before && lastMarked !== String(paint.marked);
    const isAnyVisible = markedBounds.some((bounds) => camera.isVisible(bounds));
    if (isNewlyMarked && markedBounds.length && !isAnyVisible) {
      camera.reveal(markedBounds[0], false);
    }
    lastMarked = String(paint.marked);
  }

  let settleTimer;
  signal.addEventListener("abort", () => clearTimeout(settleTimer));

  function showStatus() {
    const { busy, error, done, settling } = model.get("status") ?? {};
    clearTimeout(settleTimer);
    if (settling) settleTimer = setTimeout(() => send({ do: "settle" }), SETTLE_MS);
    root.classList.toggle("tfnb-busy", Boolean(busy));
    errorLine.textContent = error ?? "";
    if (done) root.dataset.done = done;
  }

  const keyOf = (event) => event.target.closest("[data-item]")?.dataset.item;
  // The panel opens on a click and narrows the stage, so a double click goes by its first half.
  let clicked = null;
  stage.addEventListener("click", (event) => {
    const action = event.target.closest("[data-does]")?.dataset.does;
    if (camera.wasDragged || event.detail > 1) return;
    clicked = action ? null : keyOf(event);
    if (action) toggle(action, keyOf(event));
    else sendForItem("click", clicked ?? null, { add: event.shiftKey });
  });
  stage.addEventListener(
    "dblclick",
    () => clicked && toggle(clicked[0] === "f" ? "close" : "open", clicked),
  );

  const stepOut = () => send({ do: "leave", depth: drawing.view.crumbs.length - 2 });
  stage.addEventListener("keydown", (event) => {
    if ((event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z" && model.get("edits")) {
      event.preventDefault();
      event.stopPropagation();
      send({ do: event.shiftKey ? "redo" : "undo" });
    }
    if (event.ctrlKey || event.metaKey || event.altKey || !drawing) return;
    const [selected] = model.get("paint").selected;
    const arrow = ARROWS[event.key];
    const handle = arrow ? () => moveSelection(selected, arrow, event.shiftKey) : {
      Enter: () => toggle(selected?.[0] === "f" ? "close" : "open", selected),
      Backspace: () => (selected ? toggle("close", selected) : stepOut()),
      Escape: () => (panel.hidden ? stage.blur() : send({ do: "dismiss" })),
      u: () => send({ do: "trace", way: "up" }),
      d: () => send({ do: "trace", way: "down" }),
      n: () => send({ do: "hit", by: 1 }),
      N: () => send({ do: "hit", by: -1 }),
      ",": () => stepper.move(-1),
      ".": () => stepper.move(1),
      f: () => camera.fit(),
      "+": () => camera.zoom(1.25),
      "=": () => camera.zoom(1.25),
      "-": () => camera.zoom(0.8),
      "/": () => el.closest(".tfnb-widget")?.querySelector(".tfnb-search input")?.focus(),
    }[event.key];
    if (!handle) return;
    event.preventDefault();
    event.stopPropagation();
    handle();
  });

  /** Selects the next box in a direction, or pans with Shift held or while a form is picking. */
  function moveSelection(selected, [dx, dy], pans) {
    if (pans || model.get("paint").picking) return camera.pan(80 * dx, 80 * dy);
    const next = drawing.neighbour(selected, dx, dy);
    if (next) camera.reveal(next.bounds, true);
    if (next) sendForItem("click", next.key);
  }

  // One message changes several traits, and they are drawn together.
  let isScheduled = false;
  const scheduleUpdate = () => {
    if (!isScheduled) queueMicrotask(() => ((isScheduled = false), update()));
    isScheduled = true;
  };
  for (const trait of ["view", "paint", "panel", "page", "edits"]) {
    onModelEvent(model, signal, `change:${trait}`, scheduleUpdate);
  }
  onModelEvent(model, signal, "change:status", showStatus);
  let lastWidth = 0;
  const resizeObserver = new ResizeObserver(() => {
    if (drawing?.view.picture !== model.get("view").picture) update();
    // The middle stays in the middle when the widget changes width, but not when the panel opens.
    else if (lastWidth && root.clientWidth) camera.pan((lastWidth - root.clientWidth) / 2, 0);
    lastWidth = root.clientWidth || lastWidth;
  });
  resizeObserver.observe(stage);
  signal.addEventListener("abort", () => resizeObserver.disconnect());
  update();
  showStatus();
}

export default defineWidget(renderViewer);

// Shows the picture that the kernel sent: its boxes and frames, their handles and highlights.

import { populate, svg } from "./dom.js";

const OPEN_TOOLTIPS = {
  group: "Open",
  layer: "Show its ops",
  copies: "Show every copy",
  function: "Step in",
};

/**
 * Returns the bounds of a box's or a frame's outline, from the points that Graphviz gave it.
 *
 * `getBBox` says the same, but has the browser lay out all the picture's text first.
 */
function boundsOf(outline) {
  const points = outline.getAttribute("d") ?? outline.getAttribute("points");
  const numbers = points.match(/-?[\d.]+/g).map(Number);
  const [xs, ys] = [0, 1].map((axis) => numbers.filter((_, at) => at % 2 === axis));
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

/** Puts the `view` trait's SVG in the stage, and indexes its boxes and frames by key. */
export class Drawing {
  constructor(stage, view) {
    // The kernel has escaped all of the graph's text in this.
    stage.innerHTML = view.svg;
    this.view = view;
    this.svg = stage.firstElementChild;
    this.items = new Map();
    this.edges = [];
    this.selected = null;
    this.svg.removeAttribute("width");
    this.svg.removeAttribute("height");
    const root = this.svg.querySelector("g.graph");
    const { e: dx, f: dy } = root.transform.baseVal.consolidate().matrix;
    for (const element of root.querySelectorAll("g.node, g.cluster")) {
      const key = element.classList[1];
      const outline = element.querySelector("path, polygon");
      const { x, y, width, height } = boundsOf(outline);
      const bounds = { x: x + dx, y: y + dy, width, height };
      const minimapBox = key[0] === "n" ? svg("rect", bounds) : null;
      this.items.set(key, {
        key,
        element,
        outline,
        bounds,
        minimapBox,
        corner: [x + width, y],
        ...view.items[key],
      });
    }
    // In a dense view an edge may still cross a frame's title, so titles go on top.
    root.append(svg("g", { class: "tfnb-titles" }, [...root.querySelectorAll("g.title")]));
    for (const item of this.items.values()) this.addLabelAndHandles(item);
    for (const element of root.querySelectorAll("g.edge:not(.title)")) {
      this.edges.push({ element, ends: element.classList[1].split("-") });
    }
  }

  addLabelAndHandles({ key, element, corner, name, title, opens }) {
    const isFrame = key[0] === "f";
    const label = `${title ?? "Group"} ${name}`;
    populate(element, { "data-item": key, "data-name": name, "aria-label": label, role: "img" });
    const handles = [
      isFrame && ["close", "−", "Close"],
      opens && ["open", opens === "function" ? "→" : "+", OPEN_TOOLTIPS[opens]],
    ];
    handles.filter(Boolean).forEach(([action, sign, tooltip], index) => {
      const [x, y] = [corner[0] - 10 - 22 * index, corner[1] + 1];
      const hoverClass = opens === "layer" ? " tfnb-on-hover" : "";
      const parts = [
        svg("title", {}, tooltip),
        svg("circle", { r: 9 }),
        svg("text", { y: 4.5 }, sign),
      ];
      const attributes = {
        class: `tfnb-handle${hoverClass}`,
        "data-does": action,
        transform: `translate(${x} ${y})`,
      };
      element.append(svg("g", attributes, parts));
    });
  }

  get boxes() {
    return [...this.items.values()].filter((item) => item.minimapBox);
  }

  /** Returns the bounds of the box to show first: the leading input, or else the leading box. */
  get startBounds() {
    const axis = this.view.of.endsWith("LR") ? "x" : "y";
    const inputs = this.boxes.filter((box) => box.starts);
    return (inputs.length ? inputs : this.boxes).sort((a, b) => a.bounds[axis] - b.bounds[axis])[0]
      ?.bounds;
  }

  /**
   * Returns pairs of bounds, from an earlier drawing and this one, that show the same thing.
   *
   * The selection's pair comes first. It is paired even if it has been renamed.
   */
  counterparts(earlier, selectedKey) {
    const id = ({ key, name }) => key[0] + name;
    const known = new Map([...earlier.items.values()].map((item) => [id(item), item]));
    const selected = this.items.get(selectedKey);
    const pairs = this.boxes.map((box) => [known.get(id(box)), box]);
    if (selected) pairs.unshift([known.get(id(selected)) ?? earlier.selected, selected]);
    return pairs.filter(([item]) => item).map((pair) => pair.map((item) => item.bounds));
  }

  /** Applies the `paint` trait's colours, selection, search hits and trace. */
  paint({ fills = {}, selected = [], hits = [], current = [], lit = null }) {
    this.selected = this.items.get(selected[0]);
    const [selectedKeys, hitKeys, tracedKeys] = [selected, hits, lit].map((keys) => new Set(keys));
    for (const { key, element, outline, minimapBox } of this.items.values()) {
      element.classList.toggle("tfnb-selected", selectedKeys.has(key));
      element.classList.toggle("tfnb-hit", hitKeys.has(key));
      element.classList.toggle("tfnb-current", current.includes(key));
      if (!minimapBox) continue;
      element.classList.toggle("tfnb-dim", lit !== null && !tracedKeys.has(key));
      if (fills[key]) outline.setAttribute("fill", fills[key]);
      minimapBox.setAttribute("fill", fills[key]);
      minimapBox.setAttribute(
        "class",
        selectedKeys.has(key) ? "tfnb-selected" : hitKeys.has(key) ? "tfnb-hit" : "",
      );
    }
    for (const { element, ends } of this.edges) {
      element.classList.toggle(
        "tfnb-dim",
        lit !== null && !ends.every((end) => tracedKeys.has(end)),
      );
      element.classList.toggle("tfnb-selected", ends.some((end) => selectedKeys.has(end)));
    }
  }

  /** Returns the nearest box in a direction, where distance to the side counts double. */
  neighbour(key, dx, dy) {
    const middle = ({ x, y, width, height }) => [x + width / 2, y + height / 2];
    const from = this.items.get(key)?.bounds;
    if (!from) return this.boxes.find((box) => box.bounds === this.startBounds);
    const [x0, y0] = middle(from);
    const scored = this.boxes.map((box) => {
      const [x, y] = middle(box.bounds);
      const ahead = (x - x0) * dx + (y - y0) * dy;
      return [ahead > 8 ? ahead + 2 * Math.abs((x - x0) * dy + (y - y0) * dx) : Infinity, box];
    });
    return scored.filter(([score]) => score < Infinity).sort((a, b) => a[0] - b[0])[0]?.[1];
  }
}

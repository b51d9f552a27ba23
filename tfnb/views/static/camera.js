// Pans and zooms a picture, and shows the visible part in a minimap.

import { populate, svg } from "./dom.js";

const MIN_READABLE_SCALE = 0.72;

/** Controls which part of an SVG picture shows in the `stage` element. */
export class Camera {
  constructor(stage) {
    this.stage = stage;
    this.picture = null;
    this.size = [1, 1];
    // The picture's point at the stage's top left corner.
    this.x = 0;
    this.y = 0;
    this.scale = 1;
    this.fixedSize = null;
    this.wasDragged = false;
    this.viewportRect = svg("rect", { class: "tfnb-viewport" });
    this.minimap = svg("svg", { class: "tfnb-map", preserveAspectRatio: "none" });
    this.onDrag(stage, (_event, dx, dy) => this.pan(-dx, -dy));
    this.onDrag(this.minimap, (event) => this.centreOnMinimapPoint(event));
    this.minimap.addEventListener("pointerdown", (event) => this.centreOnMinimapPoint(event));
    stage.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
  }

  /**
   * Calls `drag(event, dx, dy)` as the pointer drags over an element.
   *
   * The pointer is captured only after a few pixels, so that a click still reaches its box.
   */
  onDrag(element, drag) {
    let last = null;
    element.addEventListener("pointerdown", (event) => {
      last = event.button === 0 ? event : null;
      this.wasDragged = false;
    });
    element.addEventListener("pointermove", (event) => {
      if (!last || !event.buttons) return void (last = null);
      const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
      if (!this.wasDragged && Math.hypot(dx, dy) < 4) return;
      this.wasDragged = true;
      element.setPointerCapture(event.pointerId);
      last = event;
      drag(event, dx, dy);
    });
  }

  /** Zooms on a pinch, and pans once the diagram has focus. Until then the notebook scrolls. */
  onWheel(event) {
    const zooms = event.ctrlKey || event.metaKey;
    if (!zooms && document.activeElement !== this.stage) return;
    event.preventDefault();
    const unit = event.deltaMode ? 16 : 1;
    if (!zooms) return this.pan(event.deltaX * unit, event.deltaY * unit);
    const { left, top } = this.stage.getBoundingClientRect();
    const step = Math.max(-30, Math.min(30, event.deltaY * unit));
    this.zoom(Math.exp(-step / 120), event.clientX - left, event.clientY - top);
  }

  get width() {
    return this.fixedSize?.[0] ?? this.stage.clientWidth;
  }

  get height() {
    return this.fixedSize?.[1] ?? this.stage.clientHeight;
  }

  /**
   * Runs `action` with the stage measured once, before it.
   *
   * Each measurement after a move would have the browser lay out the whole picture again.
   */
  withFixedSize(action) {
    this.fixedSize = [this.width, this.height];
    try {
      action();
    } finally {
      this.fixedSize = null;
    }
  }

  /** Returns the scale at which the whole picture fits the stage. */
  get fitScale() {
    return Math.min((this.width - 24) / this.size[0], (this.height - 24) / this.size[1], 1.1);
  }

  /** Switches to a new picture, whose boxes in the minimap are the elements `boxes`. */
  setPicture(picture, size, boxes) {
    this.picture = picture;
    this.size = size;
    const ratio = Math.min(Math.min(130, this.width / 6) / size[0], (this.height * 0.4) / size[1]);
    this.minimap.style.width = `${Math.max(size[0] * ratio, 36)}px`;
    this.minimap.style.height = `${Math.max(size[1] * ratio, 28)}px`;
    this.minimap.setAttribute("viewBox", `0 0 ${size[0]} ${size[1]}`);
    this.minimap.replaceChildren(...boxes, this.viewportRect);
  }

  /** Updates the page from `x`, `y` and `scale`, keeping some of the picture in view. */
  apply() {
    if (!this.picture || !this.width) return;
    const [width, height] = [this.width / this.scale, this.height / this.scale];
    const clamp = (at, visible, whole) =>
      Math.max(-0.85 * visible, Math.min(at, whole - 0.15 * visible));
    this.x = clamp(this.x, width, this.size[0]);
    this.y = clamp(this.y, height, this.size[1]);
    this.picture.setAttribute("viewBox", `${this.x} ${this.y} ${width} ${height}`);
    populate(this.viewportRect, { x: this.x, y: this.y, width, height });
    const whole = { x: 2, y: 2, width: this.size[0] - 4, height: this.size[1] - 4 };
    this.minimap.classList.toggle("tfnb-hidden", this.isVisible(whole));
  }

  isVisible({ x, y, width, height }) {
    const [right, bottom] = [this.x + this.width / this.scale, this.y + this.height / this.scale];
    return x >= this.x && y >= this.y && x + width <= right && y + height <= bottom;
  }

  pan(dx, dy) {
    this.x += dx / this.scale;
    this.y += dy / this.scale;
    this.apply();
  }

  /** Zooms around a point on the stage, by default its middle. */
  zoom(factor, x = this.width / 2, y = this.height / 2) {
    const scale = Math.max(Math.min(this.fitScale, 0.5) / 2, Math.min(this.scale * factor, 4));
    this.x += x / this.scale - x / scale;
    this.y += y / this.scale - y / scale;
    this.scale = scale;
    this.apply();
  }

  centre(x, y) {
    this.x = x - this.width / this.scale / 2;
    this.y = y - this.height / this.scale / 2;
    this.apply();
  }

  centreOnMinimapPoint(event) {
    const { left, top, width, height } = this.minimap.getBoundingClientRect();
    const [across, down] = [(event.clientX - left) / width, (event.clientY - top) / height];
    this.centre(across * this.size[0], down * this.size[1]);
  }

  fit() {
    this.scale = this.fitScale;
    this.centre(this.size[0] / 2, this.size[1] / 2);
  }

  /** Shows the whole picture if that is readable, and otherwise the part around `start`. */
  showStart(start) {
    if (this.fitScale >= MIN_READABLE_SCALE || !start) return this.fit();
    this.scale = Math.max(MIN_READABLE_SCALE, Math.min((this.width - 24) / this.size[0], 1));
    const [width, height] = [this.width / this.scale, this.height / this.scale];
    const clampCentre = (middle, visible, whole) =>
      visible > whole
        ? whole / 2
        : Math.max(visible / 2 - 12, Math.min(middle, whole - visible / 2 + 12));
    this.centre(
      clampCentre(start.x + start.width / 2, width, this.size[0]),
      clampCentre(start.y + start.height / 2, height, this.size[1]),
    );
  }

  /**
   * Pans a new picture so that something which was in sight stays where it was on the screen.
   *
   * `pairs` are bounds in the last picture and in this one. The first that was in sight counts.
   */
  keepInPlace(pairs) {
    const middle = ({ x, y, width }) => ({ x: x + width / 2, y, width: 0, height: 0 });
    const points = pairs.map((pair) => pair.map(middle));
    const [from, to] = points.find(([old]) => this.isVisible(old)) ?? points[0] ?? [];
    if (from) this.pan((to.x - from.x) * this.scale, (to.y - from.y) * this.scale);
    else this.fit();
  }

  /** Pans to `bounds` if they are out of view, and with `makeReadable` zooms in if need be. */
  reveal(bounds, makeReadable) {
    const isTooSmall = makeReadable && this.scale < MIN_READABLE_SCALE;
    if (isTooSmall) this.scale = 0.9;
    if (isTooSmall || !this.isVisible(bounds)) {
      const top = Math.min(bounds.height, this.height / this.scale - 40);
      this.centre(bounds.x + bounds.width / 2, bounds.y + top / 2);
    }
  }
}

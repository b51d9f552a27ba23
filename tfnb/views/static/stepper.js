// Shows the controls that walk a run node by node.

import { button, html } from "./dom.js";

const PLAY_MS = 700;

/** Shows the `paint` trait's `steps` in `element`, and asks for other steps through `send`. */
export class Stepper {
  constructor(send, signal) {
    this.send = send;
    this.steps = null;
    this.timer = null;
    this.isPlaying = false;
    const pausing = (action) => () => (this.play(false), action());
    this.playButton = button("Play", "Play the steps", () => this.play(!this.isPlaying));
    this.slider = html("input", {
      type: "range",
      min: 0,
      "aria-label": "Step",
      onchange: pausing(() => this.send({ do: "step", to: Number(this.slider.value) })),
    });
    this.text = html("span", { role: "status" });
    this.element = html(
      "div",
      { class: "tfnb-stepper tfnb-actions tfnb-needs-kernel" },
      button("Start", "First step", pausing(() => this.send({ do: "step", to: 0 }))),
      button("‹", "Previous step", pausing(() => this.move(-1))),
      button("›", "Next step", pausing(() => this.move(1))),
      button("End", "Whole run", pausing(() => this.send({ do: "step", to: null }))),
      this.playButton,
      this.slider,
      this.text,
    );
    signal.addEventListener("abort", () => clearTimeout(this.timer));
  }

  /** Asks for a step forwards or backwards. The kernel counts, so that no quick press is lost. */
  move(by) {
    if (this.steps) this.send({ do: "step", by });
  }

  play(isOn) {
    clearTimeout(this.timer);
    this.isPlaying = isOn;
    this.playButton.setAttribute("aria-pressed", String(isOn));
    if (isOn) this.move(1);
  }

  show(steps) {
    const hasMoved = steps?.at !== this.steps?.at;
    this.steps = steps;
    this.element.hidden = !steps?.count;
    if (!steps) return this.play(false);
    const { at, count, text } = steps;
    const [place, total] = [at + 1, count].map((number) => number.toLocaleString("en"));
    Object.assign(this.slider, { max: count, value: at ?? count });
    this.text.textContent = at === null
      ? `All ${total} steps`
      : `Step ${place} of ${total}: ${text}`;
    if (!hasMoved || !this.isPlaying) return;
    clearTimeout(this.timer);
    if (at === null) this.play(false);
    else this.timer = setTimeout(() => this.move(1), PLAY_MS);
  }
}

// Builds the side panel's controls that edit the graph.

import { button, html } from "./dom.js";
import { uploader } from "./sending.js";

/** Shows the `edits` trait. Its field keeps what is typed until the selection or graph changes. */
export class EditControls {
  constructor(model, signal, send, onClose) {
    this.send = send;
    this.onClose = onClose;
    this.shown = "";
    this.chosen = null;
    this.buttons = html("div", { class: "tfnb-actions" });
    this.form = html("div", { class: "tfnb-edit-form" });
    this.progress = html("span", { role: "status" });
    this.error = html("div", { class: "tfnb-error", role: "alert" });
    this.outcome = html("div", { class: "tfnb-outcome" });
    const parts = [this.buttons, this.form, this.error, this.outcome];
    this.element = html("div", { class: "tfnb-edit" }, html("h5", {}, "Edit"), parts);
    this.upload = uploader(model, signal, (text) => (this.progress.textContent = text));
  }

  show({ revision, offers = [], copies = [], hint, error, remark, done, undone }) {
    this.element.hidden = !offers.length && !hint && !done && !undone && !error;
    const state = JSON.stringify([revision, offers]);
    if (state !== this.shown) {
      this.shown = state;
      this.buttons.replaceChildren(...offers.map((offer) => this.buttonFor(offer)));
      this.choose(null);
    }
    const isNewError = Boolean(error) && error !== this.error.textContent;
    this.error.textContent = error ?? "";
    const line = (text, label) =>
      html(
        "div",
        { class: "tfnb-done tfnb-actions" },
        html("span", {}, text),
        button(label, `${label} this edit`, () => this.send({ do: label.toLowerCase() })),
      );
    const lines = [
      done && line(done, "Undo"),
      undone && line(undone, "Redo"),
      remark && html("div", { class: "tfnb-remark" }, remark),
      hint && html("p", {}, hint),
      ...copies.map((name) =>
        button(name, `Go to ${name}`, () => this.send({ do: "copy", name }), { class: "tfnb-link" })
      ),
    ];
    this.outcome.replaceChildren(...lines.filter(Boolean));
    if (isNewError) this.reveal();
  }

  /** Scrolls the side panel, and not the notebook, so that these controls' end is in sight. */
  reveal() {
    const panel = this.element.parentElement;
    if (!panel) return;
    const [own, outer] = [this.element, panel].map((part) => part.getBoundingClientRect());
    panel.scrollTop += Math.max(own.bottom + 8 - outer.bottom, 0);
  }

  buttonFor(offer) {
    const onclick = (event) => {
      // The second half of a double click would land on the next node's button.
      if (event.detail > 1) return;
      this.choose(offer.asks && this.chosen !== offer ? offer : null);
      if (!offer.asks) this.make(offer, offer.text);
    };
    const attributes = { "aria-label": offer.label, "data-kind": offer.kind };
    return button(offer.label, offer.tooltip, onclick, attributes);
  }

  make({ kind, targets }, text) {
    this.send({ do: "edit", kind, targets, text });
  }

  /** Opens the field for an offer that needs something typed, or with null closes it. */
  choose(offer) {
    const hadFocus = this.form.contains(document.activeElement);
    this.chosen = offer;
    this.error.textContent = "";
    for (const element of this.buttons.children) {
      element.setAttribute("aria-pressed", String(element.dataset.kind === offer?.kind));
    }
    this.form.replaceChildren();
    if (!offer) return void (hadFocus && this.onClose());
    const apply = () => this.make(offer, input.value);
    const onkeydown = (event) => {
      event.stopPropagation();
      if (event.key === "Enter" && !event.isComposing) apply();
      if (event.key === "Escape") this.choose(null);
    };
    const input = html("input", {
      type: "text",
      spellcheck: "false",
      value: offer.text,
      onkeydown,
    });
    const actions = [
      button("Apply", "Apply", apply, { class: "tfnb-primary" }),
      offer.kind === "weight" && this.uploadButton(offer),
      button("Cancel", "Cancel", () => this.choose(null)),
    ];
    this.form.append(
      html("label", {}, offer.asks, input),
      html("div", { class: "tfnb-actions" }, actions.flat(), this.progress),
    );
    input.focus({ preventScroll: true });
    input.setSelectionRange(offer.text.lastIndexOf("/") + 1, offer.text.length);
    this.reveal();
  }

  uploadButton({ targets }) {
    const onchange = () => {
      const files = [...input.files].map((file) => ({ name: file.name, file }));
      input.value = "";
      if (files.length) this.upload(files, { do: "upload", targets });
    };
    const input = html("input", { type: "file", accept: ".npy", hidden: "", onchange });
    return [input, button("Upload .npy…", "Upload .npy…", () => input.click())];
  }
}

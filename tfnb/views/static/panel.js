// Builds the side panel: search results, and the details of the selection.

import { button, html, svg } from "./dom.js";
import { valueElements } from "./values.js";

const FIRST_LINKS = 12;

/** Returns the side panel's elements for the `panel` trait. Their buttons call `send`. */
export function panelElements(panel, paint, send, editControls) {
  const link = (name) =>
    button(name, `Go to ${name}`, () => send({ do: "go", name }), { class: "tfnb-link" });
  const rows = (entries) =>
    html(
      "dl",
      {},
      entries.flatMap(({ key, text, links, count }) => [
        html("dt", {}, key),
        html("dd", {}, text && html("span", {}, text), linkList(links.map(link), count)),
      ]),
    );
  const pressed = (isOn) => ({ "aria-pressed": String(isOn) });
  const parts = [
    button("×", "Close the panel", () => send({ do: "dismiss" }), { class: "tfnb-dismiss" }),
  ];
  if (panel.search) parts.push(searchResults(panel.search, send, link));
  if (!panel.title) return parts;

  parts.push(html("h4", {}, panel.title), html("div", { class: "tfnb-name" }, panel.name));
  const steps = (panel.steps ?? []).map(([op, name]) =>
    button(op, name, () => send({ do: "go", name }), pressed(name === panel.name))
  );
  if (steps.length) parts.push(html("div", { class: "tfnb-steps" }, steps));
  const traceButton = (way, label) =>
    button(
      label,
      `Trace ${label.toLowerCase()}`,
      () => send({ do: "trace", way }),
      pressed(paint.trace === way),
    );
  const stepIntoButtons = (panel.inside ?? []).map((name) =>
    button(`Step into ${name}`, `Step into ${name}`, () => send({ do: "enter", name }))
  );
  parts.push(
    html(
      "div",
      { class: "tfnb-actions" },
      traceButton("up", "Upstream"),
      traceButton("down", "Downstream"),
      stepIntoButtons,
    ),
  );
  const pictures = panel.values ? valueElements(panel.values, send) : [];
  parts.push(
    ...(panel.values?.isTraced ? [...pictures, editControls] : [editControls, ...pictures]),
  );
  if (panel.weight) {
    const { bins, ends, values } = panel.weight;
    const download = () => send({ do: "download", name: panel.name });
    parts.push(html("h5", {}, "Value"), rows(panel.weight.rows), bins && histogram(bins, ends));
    if (values) {
      parts.push(
        html(
          "details",
          { open: !bins && "" },
          html("summary", {}, "Elements"),
          html("pre", {}, values),
        ),
        html(
          "div",
          { class: "tfnb-actions tfnb-needs-kernel" },
          button("Download .npy", "Download .npy", download),
        ),
      );
    }
  }
  for (const section of panel.sections) {
    parts.push(html("h5", {}, section.title), rows(section.rows));
  }
  return parts.filter(Boolean);
}

/** Returns a row's first links, with the rest folded away, and says if there are `count` in all. */
function linkList(links, count) {
  if (count <= FIRST_LINKS + 1) return links;
  const more = (number) => `and ${number.toLocaleString("en")} more`;
  const unsent = count > links.length &&
    html("span", {}, `${more(count - links.length)}, not listed`);
  const summary = html("summary", {}, more(count - FIRST_LINKS));
  const rest = html("details", {}, summary, links.slice(FIRST_LINKS), unsent);
  return [...links.slice(0, FIRST_LINKS), rest];
}

/** Returns one page of search hits, with buttons that step through them. */
function searchResults({ query, count, at, first, hits, names, miss, hint }, send, link) {
  const step = (by) => () => send({ do: "hit", by });
  if (!count) {
    const said = miss
      ? nearestMiss(miss, link)
      : html("p", { class: hint && "tfnb-hint" }, hint || `Nothing matches “${query}”.`);
    return html("div", { class: "tfnb-results" }, said);
  }
  const items = hits.map(([name, op, functionName], index) =>
    html(
      "button",
      {
        type: "button",
        title: name,
        onclick: () => send({ do: "hit", at: first + index }),
        "aria-current": String(first + index === at),
      },
      html("b", {}, op),
      ` ${name}`,
      functionName && ` in ${functionName}`,
    )
  );
  const total = count.toLocaleString("en");
  const position = at === null ? `${total} found` : `${(at + 1).toLocaleString("en")} of ${total}`;
  return html(
    "div",
    { class: "tfnb-results" },
    html(
      "div",
      { class: "tfnb-actions" },
      button("↑", "Previous match", step(-1)),
      button("↓", "Next match", step(1)),
      position,
    ),
    count > 1 && html("div", { class: "tfnb-hits" }, items),
    names.length > 0 &&
      html("dl", {}, names.flatMap(([name, text]) => [html("dt", {}, name), html("dd", {}, text)])),
  );
}

/** Returns what fits of a pattern that has no match, and where the graph parts from it. */
function nearestMiss({ fits, node, reason }, link) {
  const others = fits.filter((name) => name !== node);
  const rows = [
    others.length ? [html("dt", {}, "fits"), html("dd", {}, others.map(link))] : [],
    [html("dt", {}, "parts at"), html("dd", {}, link(node), `which ${reason}`)],
  ];
  return [html("p", {}, "Nothing matches. The nearest miss:"), html("dl", {}, rows.flat())];
}

/** Returns a bar chart of a weight's values, captioned with the ends of their range. */
function histogram(bins, ends) {
  const tallest = Math.max(...bins);
  const bars = bins.map((count, x) => {
    const height = count ? Math.max((60 * count) / tallest, 1) : 0;
    return svg(
      "rect",
      { x, y: 60 - height, width: 0.9, height },
      svg("title", {}, count.toLocaleString("en")),
    );
  });
  const attributes = {
    viewBox: `0 0 ${bins.length} 60`,
    preserveAspectRatio: "none",
    role: "img",
    "aria-label": "Histogram",
  };
  return html(
    "figure",
    { class: "tfnb-histogram" },
    svg("svg", attributes, bars),
    html("figcaption", {}, ends.map((end) => html("span", {}, end))),
  );
}

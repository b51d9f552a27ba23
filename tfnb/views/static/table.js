// Shows the node table. The kernel filters and sorts it, and sends one page.

import { button, html } from "./dom.js";

const UNKNOWN_COSTS = "? is a cost that is unknown. If an input's shape is open, set it in Shapes.";

/** Shows one page of nodes in `element`, and asks for other pages through `send`. */
export class Table {
  constructor(send) {
    this.request = (change) => send({ do: "table", ...change });
    this.send = send;
    // Whether the kernel has yet to confirm what is in the filter, which must then be left alone.
    this.isTyping = false;
    let timer;
    const oninput = () => {
      clearTimeout(timer);
      this.isTyping = true;
      timer = setTimeout(() => this.request({ filter: this.filter.value }), 120);
    };
    this.filter = html("input", {
      type: "search",
      placeholder: "Filter",
      "aria-label": "Filter the table",
      oninput,
    });
    this.rowRange = html("span");
    this.previous = button("‹", "Previous page", () => this.request({ page: this.page.page - 1 }));
    this.next = button("›", "Next page", () => this.request({ page: this.page.page + 1 }));
    this.grid = html("table");
    this.remark = html("p");
    this.element = html(
      "div",
      { class: "tfnb-table" },
      html("div", { class: "tfnb-actions" }, this.filter, this.rowRange, this.previous, this.next),
      this.grid,
      this.remark,
    );
  }

  /** Displays the `page` trait. */
  show(page) {
    this.page = page;
    this.element.hidden = !page.columns;
    if (!page.columns) return;
    this.isTyping &&= this.filter.value !== page.filter;
    if (!this.isTyping) this.filter.value = page.filter;
    this.remark.textContent = page.unknown ? UNKNOWN_COSTS : "";
    const [first, last, total] = [page.first + 1, page.first + page.rows.length, page.total].map((
      n,
    ) => n.toLocaleString("en"));
    this.rowRange.textContent = page.total ? `${first}–${last} of ${total}` : "Nothing matches";
    this.previous.disabled = page.page === 0;
    this.next.disabled = page.page + 1 >= page.pages;
    const headers = page.columns.map((name, sort) => {
      const isSorted = page.sort === sort;
      // Counts are most telling from the top.
      const descending = isSorted ? !page.descending : sort > 2;
      const order = isSorted && (page.descending ? "descending" : "ascending");
      return html(
        "th",
        { "aria-sort": order },
        button(name, `Sort by ${name}`, () => this.request({ sort, descending })),
      );
    });
    const rows = page.rows.map(([name, ...cells]) =>
      html(
        "tr",
        {
          "aria-selected": String(page.selected.includes(name)),
          onclick: () => this.send({ do: "row", name }),
        },
        html("td", { title: name }, html("button", { type: "button" }, html("bdi", {}, name))),
        cells.map((cell) => html("td", { title: cell }, cell)),
      )
    );
    this.grid.replaceChildren(html("thead", {}, html("tr", {}, headers)), html("tbody", {}, rows));
  }
}

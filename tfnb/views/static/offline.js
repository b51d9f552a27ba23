// Answers the viewer's messages on an exported page, from the page's own data, as a kernel would.

const PAGE = 15;
const MAX_HITS = 30;
const LEFT_OUT = { key: "", text: "They were left out, to keep this file small.", links: [] };

const textOf = (cell) => (Array.isArray(cell) ? cell[0] : cell);

/** Returns the rows in whose first three cells each of a query's words is found. */
function matching(rows, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  return rows.filter((row) => {
    const text = row.slice(0, 3).map(textOf).join("\n").toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

/** Sorts rows by a column. What is empty, or is no number among numbers, goes last. */
function sorted(rows, column, descending) {
  const hasNumbers = rows.some((row) => Array.isArray(row[column]));
  const isKnown = (row) => (hasNumbers ? Array.isArray(row[column]) : row[column] !== "");
  const order = (a, b) => hasNumbers ? a[1] - b[1] : a.localeCompare(b, "en", { numeric: true });
  const known = rows.filter(isKnown);
  known.sort((a, b) => order(a[column], b[column]) * (descending ? -1 : 1));
  return [...known, ...rows.filter((row) => !isKnown(row))];
}

/** Holds what the reader has chosen, and gives the viewer's traits for it. */
export class Offline {
  constructor(data) {
    this.data = data;
    // Names are the graph's own text, so they are keys of maps and not of objects.
    this.panels = new Map(data.panels);
    this.pictures = new Map(data.pictures);
    this.nodes = new Map(data.tables[0].rows.map((row) => [row[0], row]));
    this.colours = Object.keys(data.paints)[0];
    this.moves = 0;
    this.showTable(0);
    this.dismiss();
  }

  dismiss() {
    this.name = this.key = this.way = null;
    this.query = "";
    this.hits = [];
    this.at = 0;
  }

  showTable(index) {
    this.table = this.data.tables[index];
    this.arrangement = { filter: "", sort: null, descending: false, page: 0 };
  }

  /** Selects a node by its name or by one of its tensors'. */
  select(tensor) {
    this.name = this.nodes.has(tensor) ? tensor : tensor.replace(/:\d+$/, "");
    this.key = this.nodes.get(this.name)?.at(-1) ?? null;
    this.moves += 1;
  }

  /** Searches for a new query, or goes to the next hit of the same one. Weights come last. */
  search(query) {
    if (query === this.query) return this.goToHit(this.at + 1);
    const rank = (row) => (row[0] === query ? 0 : /^(Const|Var|ReadVar)/.test(row[1]) ? 2 : 1);
    const hits = query ? matching(this.data.tables[0].rows, query) : [];
    this.dismiss();
    Object.assign(this, { query, hits: hits.sort((a, b) => rank(a) - rank(b)) });
    this.goToHit(0);
  }

  goToHit(at) {
    if (!this.hits.length) return;
    this.at = (at + this.hits.length) % this.hits.length;
    this.select(this.hits[this.at][0]);
  }

  /** Carries out one of the viewer's messages. Those that would need a kernel do nothing. */
  take({ do: action, item, name, way, at, by, ...rest }) {
    if (action === "click") {
      Object.assign(this, { key: item, name: this.data.items[item]?.node ?? null });
    } else if (action === "go" || (action === "row" && this.table.title !== "Ops")) {
      this.select(name);
    } else if (action === "row") this.search(name);
    else if (action === "trace") this.way = this.way === way ? null : way;
    else if (action === "hit") this.goToHit(at ?? this.at + by);
    else if (action === "dismiss") this.dismiss();
    else if (action === "table") Object.assign(this.arrangement, { page: 0 }, rest);
  }

  /** Returns the boxes that the selected one depends on, or that depend on it. */
  lit() {
    const [from, to] = this.way === "up" ? [1, 0] : [0, 1];
    const found = new Set([this.key]);
    for (const key of found) {
      for (const edge of this.data.edges) if (edge[from] === key) found.add(edge[to]);
    }
    return [...found];
  }

  get paint() {
    return {
      ...this.data.paints[this.colours],
      selected: this.key ? [this.key] : [],
      moves: this.moves,
      hits: [...new Set(this.hits.map((row) => row.at(-1)))],
      trace: this.way,
      lit: this.way && this.key ? this.lit() : null,
    };
  }

  /** Returns the selected node's picture. In a run, that of its box's result may stand in. */
  get values() {
    const isTraced = "range" in this.data.paints;
    const result = isTraced && this.data.items[this.key]?.result;
    const name = [this.name, result].find((each) => this.pictures.has(each));
    const label = name !== this.name && `of ${name}`;
    const pictures = name === undefined ? [] : [{ label, svg: this.pictures.get(name) }];
    const remark = !pictures.length && "This page has no picture of it.";
    const title = isTraced ? "Output" : "Kernels";
    return (isTraced || !remark) && { title, isTraced, choices: [], pictures, remark };
  }

  get panel() {
    const group = this.name === null && this.data.items[this.key];
    const title = this.nodes.get(this.name)?.[1] ?? "Node";
    const absent = { title, name: this.name, sections: [{ title: "Details", rows: [LEFT_OUT] }] };
    const panel = { ...(this.name === null ? group : this.panels.get(this.name) ?? absent) };
    if (panel.title) panel.values = this.values;
    if (!this.query) return panel;
    const { query, hits, at } = this;
    const first = at - at % MAX_HITS;
    const listed = hits.slice(first, first + MAX_HITS).map((row) => row.slice(0, 2));
    return { ...panel, search: { query, count: hits.length, at, first, hits: listed, names: [] } };
  }

  get page() {
    const { filter, sort, descending, page } = this.arrangement;
    const { columns } = this.table;
    const found = matching(this.table.rows, filter);
    const rows = sort === null ? found : sorted(found, sort, descending);
    const shown = rows.slice(page * PAGE, (page + 1) * PAGE);
    return {
      ...this.arrangement,
      pages: Math.ceil(rows.length / PAGE),
      first: page * PAGE,
      total: rows.length,
      columns,
      rows: shown.map((row) => row.slice(0, columns.length).map(textOf)),
      selected: [this.name],
    };
  }
}

/** @file A row for each function, line, module or thread, and a column for each event and metric. */

import { memo } from "#page/model/memo.js";
import { functionName, furtherColumns, leadColumns } from "#page/parts/cells.js";
import { el, fill } from "#page/parts/dom.js";
import { plural } from "#page/parts/format.js";
import { Grid, sortedBy } from "#page/parts/grid.js";
import { SHOWN_FIGURES, Toolbar } from "#page/parts/toolbar.js";
import { rowsBy } from "#page/views/table-rows.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { Column } from "#page/parts/grid.js" */
/** @import { Rows } from "#page/views/table-rows.js" */

export class TableView {
  key = "table";
  title = "Table";
  hasDetails = true;
  isSearchable = true;
  /** @type {Rows | null} */
  #rows = null;
  /** Gives a new, empty slot when anything that the order depends on has changed. */
  #sorted = memo((/** @type {unknown[]} */ ..._inputs) => /** @type {{rows?: number[]}} */ ({}));
  #selected = -1;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    const { events, keys } = app.result;
    this.toolbar = new Toolbar(app).choice("by", "By", keys.map((key) => [key, key]));
    this.toolbar.choice("show", "Show", SHOWN_FIGURES).switches("inlined");
    if (events.length > 1) this.toolbar.switches("totals");
    /** @type {Grid<number>} */
    this.grid = new Grid("Table", {
      select: (row) => {
        const id = this.#rows?.functionOf?.(row);
        if (id !== undefined) app.adjust({ function: (this.#selected = id) });
      },
      open: (row) => app.go(this.#rows?.open(row) ?? {}),
      sort: (sort) => app.go({ sort, reversed: sort === app.state.sort && !app.state.reversed }),
    });
    this.element = el("div", { class: "view" }, this.toolbar.element, this.grid.element);
  }

  /** @param {Scene} scene */
  async update(scene) {
    const { state } = scene;
    const kind = await rowsBy(this.app, scene, state.by);
    if (state !== this.app.state) return;
    this.#rows = kind;
    const columns = this.#columns(scene, kind);
    const column = columns.find(({ key }) => key === state.sort) ?? columns[0];
    const isAscending = Boolean(column.isText) !== state.reversed;
    const slot = this.#sorted(kind.figures, scene.event, column.key, isAscending, state.search, state.totals);
    const isNew = !slot.rows;
    const rows = (slot.rows ??= sortedBy(this.#present(scene, kind), column, isAscending));
    const cursor = kind.figures === scene.figures ? rows.indexOf(state.function) : undefined;
    this.toolbar.update(state);
    fill(this.toolbar.status, plural(rows.length, "row"));
    this.grid.show({ rows, columns, cursor, empty: scene.whyEmpty, sorted: { key: column.key, isAscending } });
    if (state.function !== this.#selected) this.grid.reveal(cursor, true);
    else if (isNew) this.grid.reveal(0);
    this.#selected = state.function;
  }

  /**
   * The rows that match the search and have samples of any event, the busiest first.
   * @param {Scene} scene
   * @param {Rows} kind
   */
  #present(scene, { figures, name, context, columns }) {
    const total = figures.total(scene.event);
    const hasSamples = Uint8Array.from(total.samples, (samples) => +(samples > 0));
    scene.events.forEach((_, event) => {
      const { samples } = (scene.state.totals ? figures.total : figures.own)(event);
      for (let row = 0; row < samples.length; row++) if (samples[row] > 0) hasSamples[row] = 1;
    });
    const { matches } = scene;
    const isShown = (/** @type {number} */ row) => hasSamples[row] && (!matches || matches(`${name(row)} ${context?.of(row) ?? columns?.[0].cells[row] ?? ""}`));
    return [...hasSamples.keys()].filter(isShown).sort((a, b) => total.count[b] - total.count[a] || (name(a) < name(b) ? -1 : 1));
  }

  /**
   * @param {Scene} scene
   * @param {Rows} kind
   */
  #columns(scene, { title, figures, isCode, name, context, columns: given = [] }) {
    const place = (/** @type {number} */ row) => row;
    const further = furtherColumns(scene, figures, place);
    const text = (/** @type {string} */ words, style = "") => el("span", { class: style, title: words }, words);
    /** @type {Column<number>[]} */
    const columns = leadColumns(scene, figures, place).slice(0, figures.own === figures.total ? 1 : 2);
    const cell = (/** @type {number} */ row) => (isCode ? functionName(name(row)) : text(name(row)));
    const order = () => (/** @type {number} */ row) => name(row).toLowerCase();
    columns.push({ key: "name", title, width: 280, grows: true, isPinned: true, isText: true, cell, order });
    if (context) {
      const { of } = context;
      columns.push({ key: "context", title: context.title, width: further.length ? 130 : 220, isText: true, cell: (row) => text(of(row), "dim"), order: () => of });
    }
    for (const { title: key, isText, cells } of given) {
      const order = () => (/** @type {number} */ row) => (isText ? cells[row] : parseFloat(cells[row]) || 0);
      columns.push({ key, title: key, width: isText ? 220 : 100, isText, cell: (row) => text(cells[row]), order });
    }
    return [...columns, ...further];
  }
}

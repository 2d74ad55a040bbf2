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

/** The keys whose rows lie in a function. */
const KEYS_OF_CODE = ["function", "line", "loop"];

export class TableView {
  key = "table";
  title = "Table";
  hasDetails = true;
  isSearchable = true;
  /** @type {Rows | null} */
  #rows = null;
  /** Gives a new, empty slot when anything that the order depends on has changed. */
  #sorted = memo((/** @type {unknown[]} */ ..._inputs) => /** @type {{rows?: number[]}} */ ({}));
  /** The key and the selection that were last shown. */
  #selected = "";

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    const { events, keys } = app.result;
    this.toolbar = new Toolbar(app).choice("by", "By", keys.map((key) => [key, key]));
    this.toolbar.choice("show", "Show", SHOWN_FIGURES).switches("inlined");
    if (events.length > 1) this.toolbar.switches("totals");
    /** @type {Grid<number>} */
    this.grid = new Grid("Table", {
      select: (row) => app.adjust({ function: -1, line: "", row: this.#rows?.find ? "" : `${app.state.by} ${row}`, ...this.#rows?.select?.(row) }),
      open: (row) => app.go(this.#rows?.open(row) ?? {}),
      sort: (sort) => app.go({ sort, reversed: sort === app.state.sort && !app.state.reversed }),
    });
    this.element = el("div", { class: "view" }, this.toolbar.element, this.grid.element);
  }

  /** @param {Scene} scene */
  subjectOf({ state, subject }) {
    if (!KEYS_OF_CODE.includes(state.by) && this.app.result.keys.includes(state.by)) return -1;
    return state.row.startsWith(`${state.by} `) ? state.function : subject;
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
    const { count } = kind.figures.total(scene.event);
    const rows = (slot.rows ??= sortedBy(this.#present(scene, kind), column, isAscending, (a, b) => count[b] - count[a] || (kind.name(a) < kind.name(b) ? -1 : 1)));
    const cursor = kind.find?.(rows, state) ?? rows.findIndex((row) => state.row === `${state.by} ${row}`);
    this.toolbar.update(state);
    fill(this.toolbar.status, plural(rows.length, "row"));
    this.grid.show({ rows, columns, cursor, empty: scene.whyEmpty, sorted: { key: column.key, isAscending } });
    const selected = String([state.by, state.function, state.line, state.row]);
    if (selected !== this.#selected && cursor >= 0) this.grid.reveal(cursor, true);
    else if (isNew) this.grid.reveal(0);
    this.#selected = selected;
  }

  /**
   * The rows that match the search and have samples of any event.
   * @param {Scene} scene
   * @param {Rows} kind
   */
  #present(scene, { figures, name, context, columns, searchedText }) {
    const hasSamples = new Uint8Array(figures.total(scene.event).samples.length);
    scene.events.forEach((_, event) => {
      const { samples } = (scene.state.totals || event === scene.event ? figures.total : figures.own)(event);
      for (let row = 0; row < samples.length; row++) if (samples[row] > 0) hasSamples[row] = 1;
    });
    const { matches } = scene;
    const isShown = (/** @type {number} */ row) => hasSamples[row] && (!matches || matches(`${name(row)} ${context?.of(row) ?? columns?.[0].cells[row] ?? ""} ${searchedText?.(row) ?? ""}`));
    return [...hasSamples.keys()].filter(isShown);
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
    const cell = (/** @type {number} */ row) => (isCode ? functionName(scene.stacks, name(row)) : text(name(row)));
    columns.push({ key: "name", title, width: isCode ? 240 : 180, grows: true, isPinned: true, isText: true, cell, order: () => name });
    if (context) {
      const { of } = context;
      columns.push({ key: "context", title: context.title, width: further.length ? 130 : 200, isText: true, cell: (row) => text(of(row), "dim"), order: () => of });
    }
    for (const { title: key, isText, cells } of given) {
      const order = () => (/** @type {number} */ row) => (isText ? cells[row] : parseFloat(cells[row]) || 0);
      columns.push({ key, title: key, width: isText ? 140 : 80, isText, cell: (row) => text(cells[row]), order });
    }
    return [...columns, ...further];
  }
}

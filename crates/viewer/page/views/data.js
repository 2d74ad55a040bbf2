/** @file A row for each piece of data or shared cache line, and beside it who touched it and how. */

import { sumTracks } from "#page/model/waits.js";
import { weightAt } from "#page/model/weights.js";
import { leadColumns } from "#page/parts/cells.js";
import { button, el, fill, table } from "#page/parts/dom.js";
import { percent, plural, threadName } from "#page/parts/format.js";
import { Grid, sortedBy } from "#page/parts/grid.js";
import { Toolbar } from "#page/parts/toolbar.js";
import { givenRows } from "#page/views/table-rows.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { Column } from "#page/parts/grid.js" */
/** @import { Threads } from "#page/source/answers.js" */

const MAX_USES = 16;
const WIDE_COLUMNS = ["Data", "Field"];

export class DataView {
  key = "data";
  title = "Data";
  isSearchable = true;
  searches = "data";
  subjectOf = () => -1;
  #column = "";
  #by = 0;
  #aside = el("aside", { class: "wide", "aria-label": "Selected data" });

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.toolbar = new Toolbar(app).choice("dataBy", "By", app.result.dataKeys.map((key) => [key, key]));
    /** @type {Grid<number>} */
    this.grid = new Grid("Data", {
      select: (dataRow) => app.adjust({ dataRow }),
      open: (row) => this.#keep(row, "table"),
      sort: (sort) => app.go({ sort, reversed: sort === this.#column && !app.state.reversed }),
    });
    this.element = el("div", { class: "view beside" }, el("div", { class: "view" }, this.toolbar.element, this.grid.element), this.#aside);
  }

  /**
   * @param {number} row
   * @param {string} view
   */
  #keep(row, view) {
    this.app.go({ data: [this.#by, row], dataRow: row, view, by: "line", search: "", zoom: [] });
  }

  /** @param {Scene} scene */
  async update(scene) {
    const { state, matches } = scene;
    const all = await this.app.source.json("threads");
    if (state !== this.app.state) return;
    this.#by = Math.max(all.dataKeys.indexOf(state.dataBy), 0);
    const grouping = all.groupings[all.dataKeys[this.#by]];
    const { figures } = givenRows(scene, grouping, all);
    const { samples, count } = figures.own(scene.event);
    const found = [...grouping.names.keys()].filter((row) => samples[row] > 0 && (!matches || matches(grouping.names[row])));
    const columns = [leadColumns(scene, figures, (/** @type {number} */ row) => row)[0], ...grouping.fields.map((field) => textColumn(field, found))];
    const column = columns.find(({ key }) => key === state.sort) ?? columns[0];
    const isAscending = Boolean(column.isText) !== state.reversed;
    const rows = sortedBy(found.sort((a, b) => count[b] - count[a]), column, isAscending);
    const cursor = Math.max(rows.indexOf(state.dataRow), 0);
    this.#column = column.key;
    this.toolbar.update(state);
    fill(this.toolbar.status, `${plural(rows.length, "row")}. Enter or a double click shows a row's lines.`);
    this.grid.show({ rows, columns, cursor, empty: matches ? "No data matches the search." : scene.whyEmpty, sorted: { key: column.key, isAscending } });
    this.grid.reveal(cursor, true);
    this.#aside.hidden = !state.details || rows.length === 0;
    if (!this.#aside.hidden) this.#describe(scene, all, rows[cursor]);
  }

  /**
   * @param {Scene} scene
   * @param {Threads} all
   * @param {number} row
   */
  #describe(scene, all, row) {
    const { groupings, tracks, threads, dataKeys } = all;
    const { rows, names } = groupings[dataKeys[this.#by]];
    const value = (/** @type {string} */ key, /** @type {number} */ track, field = 0) => groupings[key].fields[field].values[groupings[key].rows[track]];
    /** @type {Map<string, {id: number, cells: string[]}>} */
    const uses = new Map();
    const useOf = (/** @type {number} */ track) => {
      const cells = [threadName(threads[tracks[track].thread]), value("access", track), value("offset", track, 1), value("offset", track)];
      const use = uses.get(String(cells)) ?? { id: uses.size, cells };
      uses.set(String(cells), use);
      return use.id;
    };
    const sums = sumTracks(all, scene.weights, scene.event, tracks.length, (track) => (rows[track] === row ? useOf(track) : -1));
    const count = (/** @type {{id: number}} */ { id }) => weightAt(sums, id).count;
    const sorted = [...uses.values()].filter((use) => count(use) > 0).sort((a, b) => count(b) - count(a));
    const whole = sorted.reduce((sum, use) => sum + count(use), 0);
    fill(
      this.#aside,
      el("h2", {}, names[row]),
      el(
        "div",
        { class: "actions" },
        button("Lines", () => this.#keep(row, "table"), { title: "Keep only its samples, and show their lines" }),
        button("Stacks", () => this.#keep(row, "flame"), { title: "Keep only its samples, and show their stacks" }),
        button("Only", () => this.#keep(row, "data"), { title: "Keep only its samples" }),
      ),
      table(["Thread", "Access", "Field", "Offset", "Share"], sorted.slice(0, MAX_USES).map((use) => [...use.cells, percent(count(use), whole)]), 3),
      sorted.length > MAX_USES && el("p", { class: "dim" }, `And ${sorted.length - MAX_USES} more`),
    );
  }
}

/**
 * @param {{title: string, values: string[]}} field
 * @param {number[]} rows
 * @returns {Column<number>}
 */
function textColumn({ title, values }, rows) {
  const cell = (/** @type {number} */ row) => el("span", { class: !values[row] && "dim", title: values[row] }, values[row] || "-");
  const longest = rows.reduce((most, row) => Math.max(most, values[row].length), title.length);
  const width = Math.min(28 + 8 * longest, 260);
  return { key: title, title, width, grows: WIDE_COLUMNS.includes(title), isText: true, cell, order: () => (row) => values[row] };
}

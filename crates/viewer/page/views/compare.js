/** @file The result against its baseline, function by function, with error bars. */

import { windowUs } from "#page/model/selector.js";
import { functionName } from "#page/parts/cells.js";
import { el, fill, notes } from "#page/parts/dom.js";
import * as format from "#page/parts/format.js";
import { Grid, sortedBy } from "#page/parts/grid.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { Column } from "#page/parts/grid.js" */
/** @import { Change, ChangedFunction, EventInfo } from "#page/source/answers.js" */

const NO_BASELINE = {
  message: "there is nothing to compare this result with",
  help: "name an earlier one: `pitot view AFTER --baseline BEFORE`, or the same with `pitot export --to html`",
};

const difference = (/** @type {Change} */ { before, after }) => after - before;
const sign = (/** @type {Change} */ change) => ["−", "", "+"][Math.sign(difference(change)) + 1];
const verdict = (/** @type {Change} */ change) => (change.isSignificant ? (difference(change) > 0 ? "high" : "good") : "dim");

/** @param {Change} change */
function relative(change) {
  if (change.before === 0 || change.after === 0) return difference(change) > 0 ? "new" : difference(change) < 0 ? "gone" : "";
  return sign(change) + format.percent(Math.abs(difference(change)), change.before);
}

/**
 * @param {Change} change
 * @param {EventInfo} event
 */
function absolute(change, event) {
  const margin = change.margin === null ? "" : ` ± ${format.count(change.margin, event)}`;
  return sign(change) + format.count(Math.abs(difference(change)), event) + margin;
}

/**
 * @param {ChangedFunction[]} rows
 * @param {EventInfo} event
 * @returns {Column<ChangedFunction>[]}
 */
function columnsFor(rows, event) {
  const reach = rows.reduce((most, { change }) => Math.max(most, Math.abs(difference(change)) + (change.margin ?? 0)), 1);
  const plot = (/** @type {ChangedFunction} */ { change }) =>
    el("span", { class: `whisker ${verdict(change)}`, "--at": difference(change) / reach, "--margin": (change.margin ?? 0) / reach });
  /** @type {(key: string, title: string, width: number, text: (change: Change) => string, order: (change: Change) => number) => Column<ChangedFunction>} */
  const figure = (key, title, width, text, order) => ({
    key,
    title,
    width,
    cell: ({ change }) => el("span", { class: !["before", "after"].includes(key) && verdict(change) }, text(change)),
    order: () => (row) => order(row.change),
  });
  return [
    figure("before", "Before", 84, ({ before }) => format.count(before, event), ({ before }) => before),
    figure("after", "After", 84, ({ after }) => format.count(after, event), ({ after }) => after),
    figure("change", "Change", 170, (change) => absolute(change, event), difference),
    figure("ratio", "Relative", 84, relative, ({ before, after }) => after / before),
    { key: "plot", title: "95% interval", width: 220, isText: true, cell: plot },
    { ...figure("verdict", "Verdict", 104, (change) => (change.isSignificant ? "significant" : "within noise"), () => 0), order: undefined },
    { key: "name", title: "Function", width: 280, grows: true, isText: true, cell: (row) => functionName(row.function), order: () => (row) => row.function },
    { key: "context", title: "Module", width: 180, isText: true, cell: (row) => el("span", { class: "dim" }, row.module), order: () => (row) => row.module },
  ];
}

export class CompareView {
  key = "compare";
  title = "Compare";
  isSearchable = true;
  #heading = el("div", { class: "notes" });
  /** @type {Scene | null} */
  #latest = null;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    /** @type {Grid<ChangedFunction>} */
    this.grid = new Grid("Changes", {
      open: (row) => {
        const { stacks } = app;
        const id = stacks.functions.findIndex((name, id) => name === row.function && stacks.moduleName(id) === row.module);
        if (id >= 0) app.go({ view: "source", function: id });
      },
      sort: (sort) => app.go({ sort, reversed: sort === app.state.sort && !app.state.reversed }),
    });
    this.element = el("div", { class: "view" }, this.#heading, app.result.baseline !== null && this.grid.element);
  }

  /** @param {Scene} scene */
  async update(scene) {
    const { result, source } = this.app;
    const { state, stacks, matches } = (this.#latest = scene);
    if (result.baseline === null) return void fill(this.#heading, notes([NO_BASELINE]));
    const { threads } = await source.json("threads");
    if (state.threads.some((id) => !(id in threads))) {
      fill(this.#heading);
      return this.grid.show({ rows: [], columns: [], empty: "The filter has a thread that is not in this result." });
    }
    const { total, rows, warnings } = await source.compare({
      event: scene.event,
      timeUs: state.since < 0 && state.until < 0 ? null : windowUs(state),
      threads: state.threads,
      modules: state.modules.map((id) => stacks.modules[id].path),
    });
    if (this.#latest !== scene) return;
    const event = scene.events[scene.event];
    const ignored = source.isFile
      ? scene.isFiltered && { message: "the filters do not apply here", help: "a file compares the results as they were exported; `pitot view` follows the filters" }
      : state.within.length + state.without.length + state.objects.length + state.data.length > 0 && { message: `filters by function${state.objects.length > 0 ? " or object" : ""}${state.data.length > 0 ? " or data" : ""} do not apply here` };
    fill(
      this.#heading,
      total &&
        el(
          "h2",
          { class: "verdict" },
          `${event.name}: ${format.count(total.before, event)} in ${result.baseline}, ${format.count(total.after, event)} in ${result.path}. `,
          el("span", { class: verdict(total) }, `${relative(total)} (${absolute(total, event)})`),
          total.margin !== null && (total.isSignificant ? ", significant" : ", within noise"),
        ),
      notes([...(ignored ? [ignored] : []), ...warnings]),
    );
    const columns = columnsFor(rows, event);
    const column = columns.find(({ key }) => key === state.sort);
    const isAscending = Boolean(column?.isText) !== state.reversed;
    const found = rows.filter((row) => !matches || matches(`${row.function} ${row.module}`));
    this.grid.show({
      rows: column ? sortedBy(found, column, isAscending) : found,
      columns,
      sorted: column && { key: column.key, isAscending },
      empty: rows.length > 0 ? "Nothing matches the search." : "There are no samples to compare by function.",
    });
  }
}

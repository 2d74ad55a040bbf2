/** @file The result against its baseline: function by function, or as a differential flame graph. */

import { ChangeTree } from "#page/model/change-tree.js";
import { memo } from "#page/model/memo.js";
import { button, el, fill, notes } from "#page/parts/dom.js";
import { FlameGraph } from "#page/parts/flame-graph.js";
import { count } from "#page/parts/format.js";
import { Grid, sortedBy } from "#page/parts/grid.js";
import { Toolbar } from "#page/parts/toolbar.js";
import { absolute, columnsFor, relative, verdict, verdictText } from "#page/views/compare-cells.js";

/** @import { App } from "#page/app.js" */
/** @import { Branch } from "#page/model/outline.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { ChangedCall, ChangedFunction } from "#page/source/answers.js" */
/** @import { State } from "#page/state.js" */

const NO_BASELINE = {
  message: "there is nothing to compare this result with",
  help: "name an earlier one: `pitot view AFTER --baseline BEFORE`, or the same with `pitot export --to html`",
};

/** @type {[string, string][]} */
const KINDS = [["self", "Self"], ["total", "Total"], ["flame", "flame graph"]];
const LEGEND = { grown: "More", shrunk: "Less", soft7: "Within noise" };
const NOTHING = "There are no samples to compare by function.";

/**
 * A function that only the baseline has is selected by its name.
 * @param {ChangedFunction | ChangedCall} row
 */
function selectionOf({ function: name, module = "", ids }) {
  return { function: ids[0] ?? -1, row: ids.length > 0 ? "" : `gone ${name} ${module}` };
}

/**
 * @param {ChangedFunction | ChangedCall} row
 * @param {State} state
 */
function isSelected(row, state) {
  return row.ids.length > 0 ? row.ids.includes(state.function) : state.row === selectionOf(row).row;
}

export class CompareView {
  key = "compare";
  title = "Compare";
  isSearchable = true;
  #heading = el("div", { class: "notes" });
  #legend = el("div", { class: "legend" }, Object.entries(LEGEND).map(([colour, text]) => el("span", { "--colour": `var(--${colour})` }, text)));
  #treeOf = memo((/** @type {ChangedCall[]} */ calls) => new ChangeTree(calls));
  /** @type {ChangeTree | null} */
  #tree = null;
  #hasHighlight = false;
  #revealed = -1;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    /** @type {Grid<ChangedFunction>} */
    this.grid = new Grid("Changes", {
      select: (row) => app.adjust(selectionOf(row)),
      open: (row) => row.ids.length > 0 && app.go({ view: "source" }),
      sort: (sort) => app.go({ sort, reversed: sort === app.state.sort && !app.state.reversed }),
    });
    this.graph = new FlameGraph("Differential flame graph", {
      select: (branch) => {
        const call = branch?.parent && this.#tree?.calls.get(branch);
        app.adjust(call ? selectionOf(call) : { function: -1, row: "" });
      },
      zoom: (changesZoom) => app.go({ changesZoom }),
    });
    this.zoomOut = button("Zoom out", () => app.go({ changesZoom: [] }));
    this.toolbar = new Toolbar(app).choice("changes", "Show", KINDS).add(this.#legend).add(this.zoomOut);
    const parts = app.result.baseline === null ? [] : [this.toolbar.element, this.grid.element, this.graph.element];
    this.element = el("div", { class: "view" }, this.#heading, parts);
  }

  /** @param {Scene} scene */
  subjectOf({ state }) {
    return this.#hasHighlight ? state.function : -1;
  }

  /** @param {Scene} scene */
  async update(scene) {
    const { result, source, selector } = this.app;
    const { state } = scene;
    if (result.baseline === null) return void fill(this.#heading, notes([NO_BASELINE]));
    const [kind] = KINDS.find(([key]) => key === state.changes) ?? KINDS[0];
    const { total, rows, calls, warnings } = await source.compare(selector.scope(state), scene.event, kind);
    if (state !== this.app.state) return;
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
          `${event.name}: ${count(total.before, event)} in ${result.baseline}, ${count(total.after, event)} in ${result.path}. `,
          el("span", { class: verdict(total) }, `${relative(total)} (${absolute(total, event)})`),
          total.margin !== null && `, ${verdictText(total)}`,
        ),
      notes([...(ignored ? [ignored] : []), ...warnings]),
    );
    const isFlame = kind === "flame";
    [this.grid.element.hidden, this.graph.element.hidden, this.#legend.hidden] = [isFlame, !isFlame, !isFlame];
    if (isFlame) this.#showCalls(scene, calls);
    else this.#showRows(scene, rows);
    this.zoomOut.hidden = !isFlame || !this.graph.isZoomed;
    this.toolbar.update(state);
    fill(this.toolbar.status, isFlame && "A box is as wide as its totals before and after, together");
  }

  /**
   * @param {Scene} scene
   * @param {ChangedFunction[]} all
   */
  #showRows({ state, stacks, matches, events, event }, all) {
    const columns = columnsFor(stacks, all, events[event]);
    const column = columns.find(({ key }) => key === state.sort);
    const isAscending = Boolean(column?.isText) !== state.reversed;
    const found = all.filter((row) => !matches || matches(`${row.function} ${row.module}`));
    const rows = column ? sortedBy(found, column, isAscending) : found;
    const cursor = rows.findIndex((row) => isSelected(row, state));
    this.grid.show({ rows, columns, cursor, sorted: column && { key: column.key, isAscending }, empty: all.length > 0 ? "Nothing matches the search." : NOTHING });
    this.#hasHighlight = cursor >= 0;
    if (this.#hasHighlight && this.#revealed !== state.function) this.grid.reveal(cursor, true);
    this.#revealed = state.function;
  }

  /**
   * @param {Scene} scene
   * @param {ChangedCall[]} calls
   */
  #showCalls({ state, stacks, matches, events, event }, calls) {
    const tree = (this.#tree = this.#treeOf(calls));
    const callOf = (/** @type {Branch} */ branch) => tree.calls.get(branch) ?? { function: "", ids: [], parent: 0, change: { before: 0, after: 0, margin: null, isSignificant: false } };
    const found = new Set(matches && tree.filter((call) => matches(`${call.function} ${stacks.moduleName(call.ids[0])}`)));
    const above = new Set();
    for (const branch of found) for (let own = branch.parent; own && !above.has(own); own = own.parent) above.add(own);
    const selected = tree.filter((call) => isSelected(call, state));
    this.#hasHighlight = selected.length > 0;
    this.graph.show({
      tree,
      zoom: state.changesZoom,
      labels: stacks.labels,
      nameOf: (branch) => (branch.parent ? callOf(branch).function : "all samples"),
      fillOf: (branch) => {
        const { before, after, isSignificant } = callOf(branch).change;
        // A doubling or a halving has the full colour.
        return isSignificant ? [after > before ? "grown" : "shrunk", Math.min(0.35 + (2 * Math.abs(after - before)) / branch.count, 1)] : ["soft7", 1];
      },
      factsOf: (branch) => {
        const { change, ids } = callOf(branch);
        const [before, after] = [change.before, change.after].map((own) => count(own, events[event]));
        return [`${before} to ${after}`, relative(change), absolute(change, events[event]), change.margin !== null && verdictText(change), stacks.moduleName(ids[0])];
      },
      isSelected: (branch) => (branch.parent ? isSelected(callOf(branch), state) : selected.length === 0),
      findSelected: () => selected[0] ?? null,
      search: matches && { isFound: (branch) => found.has(branch), leadsOn: (branch) => above.has(branch) },
      whyEmpty: tree.root.count === 0 && NOTHING,
    });
  }
}

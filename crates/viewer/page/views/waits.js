/** @file A row for each thing that threads waited for, and beside it who ended those waits. */

import { objectName, objectSums, sumTracks, timeEvents, wakersOf } from "#page/model/waits.js";
import { weightAt } from "#page/model/weights.js";
import { BAR_WIDTH, bar, functionName } from "#page/parts/cells.js";
import { button, el, fill, table } from "#page/parts/dom.js";
import { fileName, grouped, percent, plural, threadName } from "#page/parts/format.js";
import { Grid, sortedBy } from "#page/parts/grid.js";
import { Toolbar } from "#page/parts/toolbar.js";
import { NO_FILTERS } from "#page/state.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { ThreadsWithWaits } from "#page/model/waits.js" */
/** @import { Column } from "#page/parts/grid.js" */
/** @import { Frame, WeightList } from "#page/source/answers.js" */

const MAX_WAKERS = 10;
const MAX_THREADS = 5;

export class WaitsView {
  key = "waits";
  title = "Waits";
  isSearchable = true;
  searches = "objects";
  subjectOf = () => -1;
  #column = "";
  #aside = el("aside", { class: "wide", "aria-label": "Selected object" });

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.events = timeEvents(app.result);
    this.toolbar = new Toolbar(app);
    /** @type {Grid<number>} */
    this.grid = new Grid("Objects", {
      select: (object) => app.adjust({ object }),
      open: (object) => this.#keep(object, "flame"),
      sort: (sort) => app.go({ sort, reversed: sort === this.#column && !app.state.reversed }),
    });
    this.element = el("div", { class: "view beside" }, el("div", { class: "view" }, this.toolbar.element, this.grid.element), this.#aside);
  }

  /**
   * An object may have no elapsed time, so the other views show its blocked time.
   * @param {number} object
   * @param {string} view
   */
  #keep(object, view) {
    this.app.go({ objects: [object], object, view, event: this.app.result.events[this.events.blocked].name, search: "", zoom: [] });
  }

  /** @param {Scene} scene */
  async update(scene) {
    const { state, weights, matches } = scene;
    const all = /** @type {ThreadsWithWaits} */ (await this.app.source.json("threads"));
    if (state !== this.app.state) return;
    const { objects } = all.waits;
    const sums = objectSums(this.app.result, all, weights);
    const columns = this.#columns(scene, all, sums);
    const column = columns.find(({ key }) => key === state.sort) ?? columns[0];
    const isAscending = Boolean(column.isText) !== state.reversed;
    const found = sums.rows.filter((row) => !matches || matches(`${objects[row].kind ?? ""} ${objectName(objects[row])}`));
    const rows = sortedBy(found, column, isAscending);
    const cursor = Math.max(rows.indexOf(state.object), 0);
    const empty = matches ? "No object matches the search." : scene.isFiltered ? "No wait passes the filters." : "No thread waited.";
    this.#column = column.key;
    fill(this.toolbar.status, `${plural(rows.length, "object")}. Enter or a double click shows where threads waited for one.`);
    this.grid.show({ rows, columns, cursor, empty, sorted: { key: column.key, isAscending } });
    this.grid.reveal(cursor, true);
    this.#aside.hidden = !state.details || rows.length === 0;
    if (!this.#aside.hidden) this.#describe(scene, all, rows[cursor], sums.blocked);
  }

  /**
   * @param {Scene} scene
   * @param {ThreadsWithWaits} all
   * @param {ReturnType<typeof objectSums>} sums
   * @returns {Column<number>[]}
   */
  #columns(scene, { waits: { objects } }, sums) {
    /** @type {(key: "elapsed" | "blocked", title: string, hint: string, kind: string) => Column<number>} */
    const ofTime = (key, title, hint, kind) => {
      const event = this.events[key];
      const cell = (/** @type {number} */ row) => bar(scene, weightAt(sums[key], row), scene.weights.sum(event), kind, event);
      return { key, title, hint, width: BAR_WIDTH, cell, order: () => (row) => sums[key].count[row] };
    };
    const kind = (/** @type {number} */ row) => objects[row].kind ?? "";
    const name = (/** @type {number} */ row) => objectName(objects[row]);
    const nameCell = (/** @type {number} */ row) => el("span", { class: objects[row].name === null && "dim", title: name(row) }, name(row));
    return [
      ofTime("elapsed", "Elapsed", "Time in which no thread ran, and which such a wait ended", "own"),
      ofTime("blocked", "Blocked", "Summed over the threads", "total"),
      { key: "threads", title: "Threads", width: 76, cell: (row) => grouped(sums.threads[row]), order: () => (row) => sums.threads[row] },
      { key: "kind", title: "Kind", width: 84, isText: true, cell: kind, order: () => kind },
      { key: "name", title: "Object", width: 200, grows: true, isText: true, cell: nameCell, order: () => (row) => name(row) },
    ];
  }

  /**
   * @param {Scene} scene
   * @param {ThreadsWithWaits} all
   * @param {number} object
   * @param {WeightList} blocked By object.
   */
  #describe(scene, all, object, blocked) {
    const { objects, trackObjects } = all.waits;
    const [event, whole] = [this.events.blocked, weightAt(blocked, object)];
    const wakers = wakersOf(all, scene.weights, event, object);
    const unknown = wakers.reduce((rest, waker) => rest - waker.count, whole.count);
    const why = all.waits.wakers.length > 0 ? "A timer, a device or another program leaves no waker." : "Without root and tracefs, only the holders of mutexes are seen.";
    const waker = (/** @type {typeof wakers[0]} */ own) => this.#waker(scene, own.frames, bar(scene, own, whole, "total", event));
    const { count } = sumTracks(all, scene.weights, event, all.threads.length, (track) => (trackObjects[track] === object ? all.tracks[track].thread : -1));
    const threads = [...count.keys()].filter((id) => count[id] > 0).sort((a, b) => count[b] - count[a]);
    const thread = (/** @type {number} */ id) => [
      button(threadName(all.threads[id]), () => this.app.go({ threads: [id] }), { class: "link", title: "Keep only this thread" }),
      percent(count[id], whole.count),
    ];
    fill(
      this.#aside,
      el("h2", {}, objectName(objects[object])),
      el("p", { class: "dim" }, objects[object].kind ?? "Waits that pitot never caught"),
      el(
        "div",
        { class: "actions" },
        button("Where", () => this.#keep(object, "flame"), { title: "Keep only its waits, and show their stacks" }),
        button("When", () => this.#keep(object, "threads"), { title: "Keep only its waits, and show them along each thread" }),
        button("Only", () => this.#keep(object, "waits"), { title: "Keep only its waits" }),
      ),
      el(
        "div",
        { class: "wakers" },
        el("h3", {}, "Woken by"),
        wakers.slice(0, MAX_WAKERS).map(waker),
        wakers.length > MAX_WAKERS && el("p", { class: "dim" }, plural(wakers.length - MAX_WAKERS, "more function")),
        unknown > 0 && el("p", { class: "dim" }, `Unknown for ${percent(unknown, whole.count)} of the time. ${why}`),
      ),
      threads.length > 0 && table(["Waiting thread", "Share"], threads.slice(0, MAX_THREADS).map(thread)),
    );
  }

  /**
   * Its stack is always known. Its source and all its callers are, if it has samples of its own.
   * @param {Scene} scene
   * @param {Frame[]} frames
   * @param {HTMLElement | null} share
   */
  #waker(scene, frames, share) {
    const place = (/** @type {Frame} */ { line }) => line && el("span", { class: "remark", title: line[0] }, `${fileName(line[0])}:${line[1]}`);
    const link = (/** @type {Frame} */ frame) =>
      frame.function === null ? functionName(scene.stacks, frame.name) : button(functionName(scene.stacks, frame.name), () => this.#follow(scene, frame, "source"), { class: "link" });
    const { name, function: id } = frames[0];
    const step = (/** @type {string} */ title, /** @type {string} */ view) =>
      button(title, () => this.#follow(scene, frames[0], view), { disabled: id === null && "", title: id === null && "No sample is in this function" });
    return el(
      "section",
      { "aria-label": name },
      el("div", { class: "waker" }, el("strong", {}, functionName(scene.stacks, name)), share),
      el("ol", { title: "The stack that ended most of this time" }, frames.map((frame) => el("li", {}, link(frame), place(frame)))),
      el("div", { class: "actions" }, step("Source", "source"), step("Callers", "callers")),
    );
  }

  /**
   * The waker's samples are in another thread, and may be of any event.
   * @param {Scene} scene
   * @param {Frame} frame
   * @param {string} view
   */
  #follow(scene, { function: id, line }, view) {
    if (id === null) return;
    const under = scene.nodesUnder(id);
    const event = [this.app.result.leadEvent, ...scene.events.keys()].find((own) => scene.whole.sumOf(own, under).samples > 0);
    this.app.go({ ...NO_FILTERS, view, function: id, line: line?.join(":") ?? "", event: scene.events[event ?? scene.event].name, search: "" });
  }
}

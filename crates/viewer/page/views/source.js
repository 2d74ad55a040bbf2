/** @file One function's source beside its instructions, with every event. */

import { memo } from "#page/model/memo.js";
import { weightAt } from "#page/model/weights.js";
import { bar, functionName, furtherColumns, leadColumns } from "#page/parts/cells.js";
import { el, fill, notes } from "#page/parts/dom.js";
import { fileName } from "#page/parts/format.js";
import { Grid } from "#page/parts/grid.js";
import { SHOWN_FIGURES, Toolbar } from "#page/parts/toolbar.js";
import { rowsOfListing } from "#page/views/source-rows.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { Column } from "#page/parts/grid.js" */
/** @import { Listing, Weight } from "#page/source/answers.js" */
/** @import { Pane, Row } from "#page/views/source-rows.js" */

const CHARACTER_WIDTH = 7.3;
const ORIGIN_WIDTH = 100;
/** Longer lines may not fit their pane, so the selected one is repeated whole. */
const SHORT_LINE = 60;
const TAB_SIZE = 4;
const LEAD_WIDTH = 62;
/** Of a pane, which the code leaves to further events. */
const FURTHER_SHARE = 0.3;
/** @type {Listing} */
const NO_LISTING = { files: [], instructions: [], warnings: [] };
const NOT_IN_FILE = {
  message: "this file has source and instructions only for the hottest functions",
  help: "`pitot view` shows those of any function",
};

/** The lines or the instructions. */
class Side {
  /** @type {Row[]} */
  rows = [];
  /** @type {Row[]} Those with samples, the hottest first. */
  hottest = [];
  /** @type {Row | undefined} */
  cursor;

  /**
   * @param {string} title
   * @param {(row: Row) => void} select
   */
  constructor(title, select) {
    this.title = title;
    /** @type {Grid<Row>} */
    this.grid = new Grid(title, { select: (row) => select((this.cursor = row)) });
  }

  /** @param {number} step Through the rows that have samples, from the hottest on. */
  stepThroughHottest(step) {
    const at = this.cursor ? this.hottest.indexOf(this.cursor) : -1;
    const next = this.hottest.at(at < 0 ? Math.min(step, 0) : (at + step) % this.hottest.length);
    if (!next) return;
    this.grid.reveal(this.rows.indexOf(next), true);
    this.grid.moveTo(this.rows.indexOf(next));
  }

  /**
   * @param {Scene} scene
   * @param {Pane} pane
   * @param {(event: number) => Weight} wholeOf
   * @param {string} pairedLine
   */
  show(scene, { rows, places }, wholeOf, pairedLine) {
    const figures = places.figures(scene.weights);
    const { count } = figures.total(scene.event);
    const placeOf = (/** @type {Row} */ row) => row.place;
    this.hottest = rows.filter(({ place }) => count[place] > 0).sort((a, b) => count[b.place] - count[a.place]);
    this.rows = rows;
    const further = furtherColumns(scene, figures, placeOf, wholeOf);
    const longest = (/** @type {(row: Row) => string} */ text) =>
      CHARACTER_WIDTH * rows.reduce((most, row) => Math.max(most, row.style === "file" ? 0 : text(row).length), 2) + 20;
    const code = (/** @type {Row} */ { text, origin }) => [
      el("code", { title: text }, text),
      origin && el("span", { class: "remark", title: origin }, fileName(origin)),
    ];
    const labelWidth = longest((row) => row.label);
    const whole = longest((row) => row.text.replaceAll("\t", " ".repeat(TAB_SIZE))) + (rows.some((row) => row.origin) ? ORIGIN_WIDTH : 0);
    // Alone, the code scrolls sideways. Beside further events it stays in sight, and they scroll.
    const room = further.length > 0 ? (1 - FURTHER_SHARE) * innerWidth - 2 * LEAD_WIDTH - labelWidth : Infinity;
    /** @type {Column<Row>[]} */
    const columns = [
      ...leadColumns(scene, figures, placeOf, wholeOf(scene.event)).map((column) => ({ ...column, width: LEAD_WIDTH })),
      { key: "label", title: "", width: labelWidth, isPinned: true, cell: (row) => el("code", { class: "dim" }, row.label) },
      { key: "text", title: this.title, width: Math.min(whole, room), grows: true, isPinned: further.length > 0, isText: true, cell: code },
      ...further,
    ];
    const attributes = (/** @type {Row} */ row) => ({ class: `${row.style} ${row.line && row.line === pairedLine ? "paired" : ""}` });
    this.grid.element.hidden = rows.length === 0;
    this.grid.show({ rows, columns, attributes, empty: "", cursor: this.cursor ? rows.indexOf(this.cursor) : -1 });
  }

  /** @param {string} line It may lack its directories. */
  partOf(line) {
    const isPaired = (/** @type {Row} */ row) => line !== "" && `/${row.line}`.endsWith(`/${line}`);
    return this.hottest.find(isPaired) ?? this.rows.find(isPaired);
  }

  /** @param {string} line */
  revealPartOf(line) {
    const row = this.partOf(line);
    if (row) this.grid.reveal(this.rows.indexOf(row), true);
  }
}

export class SourceView {
  key = "source";
  title = "Source";
  #subject = el("h2", { class: "subject" });
  #notes = el("div", { class: "notes" });
  #rows = memo(rowsOfListing);
  #readout = el("code", { class: "readout whole-line" });
  #line = "";
  /** The state's line, when the cursors were last put on it. */
  #followed = "";
  keys = { n: () => this.#stepThroughHottest(1), N: () => this.#stepThroughHottest(-1) };
  /** @type {Scene | null} */
  #latest = null;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    /** @type {Side[]} */
    this.sides = ["Source", "Instructions"].map(
      (title, index) =>
        new Side(title, ({ line }) => {
          this.#line = this.#followed = line;
          this.sides[1 - index].cursor = this.sides[1 - index].partOf(line);
          this.sides[1 - index].revealPartOf(line);
          app.adjust({ function: this.#latest?.subject, line });
        }),
    );
    this.toolbar = new Toolbar(app).add(this.#subject);
    fill(this.toolbar.status, "Shares are of this function. Key n goes to the next hottest line.");
    // The columns of several events need the whole width.
    const isWide = app.result.events.filter((event) => event.isSampled).length > 1;
    if (isWide) this.toolbar.choice("show", "Show", SHOWN_FIGURES).switches("totals");
    const halves = el("div", { class: `halves listing${isWide ? " stacked" : ""}` }, this.sides.map((side) => side.grid.element));
    this.element = el("div", { class: "view" }, this.toolbar.element, this.#notes, halves, this.#readout);
  }

  /** @param {number} step In the lines, unless the instructions have the focus or are all there is. */
  #stepThroughHottest(step) {
    const [lines, instructions] = this.sides;
    (instructions.grid.element === document.activeElement || lines.hottest.length === 0 ? instructions : lines).stepThroughHottest(step);
  }

  /** @param {Scene} scene */
  async update(scene) {
    this.#latest = scene;
    const { subject: id, stacks, weights } = scene;
    const listing = id < 0 || id === stacks.truncated ? NO_LISTING : await this.app.source.listing(id);
    if (this.#latest !== scene) return;
    const { lines, instructions, whole } = this.#rows(stacks, id, listing ?? NO_LISTING);
    const wholeOf = (/** @type {number} */ event) => weightAt(whole.figures(weights).total(event), 0);
    fill(this.#subject, id < 0 ? scene.whyEmpty : [bar(scene, wholeOf(scene.event), scene.sum, "total"), functionName(stacks, stacks.functions[id])]);
    this.toolbar.update(scene.state);
    fill(this.#notes, notes(listing?.warnings ?? [NOT_IN_FILE]));
    const hasMoved = this.sides[0].rows !== lines.rows || this.#followed !== scene.state.line;
    const show = () => [lines, instructions].forEach((pane, index) => this.sides[index].show(scene, pane, wholeOf, this.#line));
    show();
    if (hasMoved) {
      this.#followed = scene.state.line;
      this.#line = (this.sides[0].partOf(this.#followed) ?? this.sides[0].hottest[0])?.line ?? "";
      for (const side of this.sides) side.cursor = side.partOf(this.#line) ?? side.hottest[0];
      show();
      for (const side of this.sides) side.grid.reveal(undefined, true);
    }
    fill(this.#readout, this.sides[0].cursor?.text.trim()).hidden = lines.rows.every((row) => !row.label || row.text.length <= SHORT_LINE);
  }
}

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
    this.grid = new Grid(title, {
      select: (row) => select((this.cursor = row)),
      press: (key, row) => {
        const step = { n: 1, N: -1 }[key];
        const next = step && this.hottest.at((this.hottest.indexOf(row) + step) % this.hottest.length);
        if (next) this.grid.moveTo(this.rows.indexOf(next));
        return Boolean(step);
      },
    });
  }

  /**
   * @param {Scene} scene
   * @param {Pane} pane
   * @param {(event: number) => Weight} wholeOf
   * @param {() => string} pairedLine
   */
  show(scene, { rows, places }, wholeOf, pairedLine) {
    const figures = places.figures(scene.weights);
    const { count } = figures.total(scene.event);
    const placeOf = (/** @type {Row} */ row) => row.place;
    this.hottest = rows.filter(({ place }) => count[place] > 0).sort((a, b) => count[b.place] - count[a.place]);
    if (rows !== this.rows) [this.rows, this.cursor] = [rows, this.hottest[0]];
    const further = furtherColumns(scene, figures, placeOf, wholeOf);
    const longest = (/** @type {(row: Row) => string} */ text) =>
      CHARACTER_WIDTH * rows.reduce((most, row) => Math.max(most, row.style === "file" ? 0 : text(row).length), 2) + 20;
    const code = (/** @type {Row} */ { text, origin }) => [
      el("code", { title: text }, text),
      origin && el("span", { class: "remark", title: origin }, fileName(origin)),
    ];
    /** @type {Column<Row>[]} */
    const columns = [
      ...leadColumns(scene, figures, placeOf, wholeOf(scene.event)).map((column) => ({ ...column, width: 62 })),
      { key: "label", title: "", width: longest((row) => row.label), isPinned: true, cell: (row) => el("code", { class: "dim" }, row.label) },
      { key: "text", title: this.title, width: Math.min(longest((row) => row.text) + ORIGIN_WIDTH, further.length > 0 ? 640 : 400), grows: true, isPinned: true, isText: true, cell: code },
      ...further,
    ];
    const attributes = (/** @type {Row} */ row) => ({ class: `${row.style} ${row.line && row.line === pairedLine() ? "paired" : ""}` });
    this.grid.element.hidden = rows.length === 0;
    this.grid.show({ rows, columns, attributes, empty: "", cursor: this.cursor ? rows.indexOf(this.cursor) : -1 });
  }

  /** @param {string} line */
  revealPartOf(line) {
    const isPaired = (/** @type {Row} */ row) => row.line === line;
    const row = this.hottest.find(isPaired) ?? this.rows.find(isPaired);
    if (row) this.grid.reveal(this.rows.indexOf(row), true);
  }
}

export class SourceView {
  key = "source";
  title = "Source";
  #subject = el("h2", { class: "subject" });
  #notes = el("div", { class: "notes" });
  #rows = memo(rowsOfListing);
  #line = "";
  /** @type {Scene | null} */
  #latest = null;
  #redraw = () => {};

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    /** @type {Side[]} */
    this.sides = ["Source", "Instructions"].map(
      (title, index) =>
        new Side(title, ({ line }) => {
          this.#line = line;
          this.#redraw();
          if (line) this.sides[1 - index].revealPartOf(line);
        }),
    );
    this.toolbar = new Toolbar(app).add(this.#subject);
    fill(this.toolbar.status, "Shares are of this function. Key n goes to the next hottest line.");
    // The columns of several events need the whole width.
    const isWide = app.result.events.filter((event) => event.isSampled).length > 1;
    if (isWide) this.toolbar.choice("show", "Show", SHOWN_FIGURES).switches("totals");
    const halves = el("div", { class: `halves listing${isWide ? " stacked" : ""}` }, this.sides.map((side) => side.grid.element));
    this.element = el("div", { class: "view" }, this.toolbar.element, this.#notes, halves);
  }

  /** @param {Scene} scene */
  async update(scene) {
    this.#latest = scene;
    const { subject: id, stacks, weights } = scene;
    const listing = id < 0 || id === stacks.truncated ? NO_LISTING : await this.app.source.listing(id);
    if (this.#latest !== scene) return;
    const { lines, instructions, whole } = this.#rows(stacks, id, listing ?? NO_LISTING);
    const wholeOf = (/** @type {number} */ event) => weightAt(whole.figures(weights).total(event), 0);
    fill(this.#subject, id < 0 ? scene.whyEmpty : [bar(scene, wholeOf(scene.event), scene.sum, "total"), functionName(stacks.functions[id])]);
    this.toolbar.update(scene.state);
    fill(this.#notes, notes(listing?.warnings ?? [NOT_IN_FILE]));
    const isNew = this.sides[0].rows !== lines.rows;
    this.#redraw = () => [lines, instructions].forEach((pane, index) => this.sides[index].show(scene, pane, wholeOf, () => this.#line));
    this.#redraw();
    if (isNew) {
      this.#line = this.sides[0].cursor?.line ?? "";
      this.#redraw();
    }
    if (isNew || this.sides.every((side) => side.grid.element.scrollTop === 0)) {
      for (const side of this.sides) side.grid.reveal(undefined, true);
    }
  }
}

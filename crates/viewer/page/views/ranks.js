/** @file A job's ranks against time, in the timeline's colours. */

import { COLOURS, coloursOfCells } from "#page/model/colours.js";
import { memo } from "#page/model/memo.js";
import { compareRows, oddRuns, rankRows, ranksName } from "#page/model/ranks.js";
import { trackFilters } from "#page/model/selector.js";
import { button, checkbox, choice, el, fill, table } from "#page/parts/dom.js";
import { amount, plural, printable, time } from "#page/parts/format.js";
import { drawRanks, drawTotals, linesOf } from "#page/parts/rank-picture.js";
import { ticks } from "#page/parts/timeline-bars.js";
import { Toolbar } from "#page/parts/toolbar.js";
import { groupCount } from "#page/source/numbers.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { Picture } from "#page/parts/rank-picture.js" */
/** @import { Threads } from "#page/source/answers.js" */

/** A question has 255 lanes. */
const ROWS_IN_A_QUESTION = 250;
const MIN_BINS = 20;
const MAX_BINS = 240;
/** With fewer, the picture would show the beat of the samples against the bins. */
const MIN_SAMPLES_IN_A_BIN = 4;
const MAX_ROW_HEIGHT = 28;
const LABEL_HEIGHT = 14;
const MAX_LISTED = 12;

export class RanksView {
  key = "ranks";
  title = "Ranks";
  #axis = el("div", { class: "axis" });
  #labels = el("div", { class: "rank-labels" });
  #canvas = el("canvas", { role: "img", "aria-label": "Ranks against time" });
  #totals = el("canvas", { role: "img", "aria-label": "Each rank's total" });
  #scroller = el("div", { class: "ranks-scroller", tabindex: 0 }, el("div", { class: "ranks" }, this.#labels, this.#canvas, this.#totals));
  #readout = el("div", { class: "readout" });
  #aside = el("aside", { "aria-label": "Unusual ranks" });
  /** @type {{scene: Scene, all: Threads, picture: Picture, span: number[]} | null} */
  #latest = null;
  #lines = new Int32Array();

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.job = rankRows(app.result);
    this.shade = choice("Show", [], (shade) => app.adjust({ shade: Number(shade) }));
    this.fit = checkbox("Fit", "Fit all the ranks into the window. Where they share a line, it shows the most unusual.", (fit) => app.adjust({ fit }));
    this.toolbar = new Toolbar(app).add(this.shade.element).add(this.fit.element);
    const head = el("div", { class: "ranks" }, el("span"), this.#axis, el("span", { class: "dim" }, "Total"));
    this.element = el("div", { class: "view beside" }, el("div", { class: "view" }, this.toolbar.element, head, this.#scroller, this.#readout), this.#aside);
    for (const canvas of [this.#canvas, this.#totals]) {
      canvas.addEventListener("pointermove", (event) => this.#describe(this.#rowAt(event)));
      canvas.addEventListener("click", (event) => this.#keep(this.#rowAt(event), this.#rowAt(event)));
    }
    new ResizeObserver(() => this.#draw()).observe(this.#scroller);
  }

  /** @param {Scene} scene */
  async update(scene) {
    const { app } = this;
    const { state, event, colours } = scene;
    const all = await app.source.json("threads");
    const span = scene.span(all);
    const stressed = state.function < 0 ? null : scene.nodesUnder(state.function);
    const cells = coloursOfCells(app.stacks, state.inlined, colours, event, app.selector.cells(state), stressed);
    const picture = await this.#picture(all, event, span[0], span[1], cells, trackFilters(state));
    if (state !== app.state) return;
    this.#latest = { scene, all, picture, span };
    const whole = stressed ? `under ${app.stacks.functions[state.function]}` : "all code";
    fill(this.shade.select, [whole, ...colours.names].map((name, index) => new Option(printable(name), String(index - 1))));
    this.shade.select.value = String(state.shade in colours.names ? state.shade : -1);
    this.fit.input.checked = state.fit;
    this.#aside.hidden = !state.details;
    const present = this.job.rowOfRank.size;
    fill(this.toolbar.status, `${plural(present, "rank")}, each from its own start. A click keeps only that rank.`);
    fill(this.#axis, ticks(span).map(({ us, text }) => el("span", { "--at": (us - span[0]) / (span[1] - span[0]) }, text)));
    fill(this.#readout, "Point at a rank for its figures.");
    this.#draw();
  }

  /** @type {(all: Threads, event: number, sinceUs: number, untilUs: number, cells: Uint8Array, filters: string) => Promise<Picture>} */
  #picture = memo(async (all, event, sinceUs, untilUs, cells, filters) => {
    const { app, job: { rows, rowOfRank } } = this;
    const samples = all.tracks.reduce((sum, track) => sum + (track.event === event ? track.samples : 0), 0);
    const inSight = (samples / rows.length) * ((untilUs - sinceUs) / (all.endUs - all.startUs));
    const bins = Math.ceil(Math.max(MIN_BINS, Math.min(MAX_BINS, inSight / MIN_SAMPLES_IN_A_BIN)));
    const colours = groupCount(cells);
    const counts = new Float64Array(rows.length * bins * colours);
    const filter = /** @type {{objects: number[], data: number[]}} */ (JSON.parse(filters));
    for (let first = 0; first < rows.length; first += ROWS_IN_A_QUESTION) {
      const tracks = app.selector.tracks(all, filter, (track) => {
        const lane = (rowOfRank.get(all.threads[track.thread].rank) ?? -1) - first;
        return track.event === event && lane >= 0 && lane < ROWS_IN_A_QUESTION ? lane + 1 : 0;
      });
      counts.set(await app.source.timeline({ ranges: [[sinceUs, untilUs]], tracks, cells }, bins), first * bins * colours);
    }
    const totals = rows.map(({ present }, row) => {
      const own = Array(colours).fill(0);
      for (let at = row * bins * colours; at < (row + 1) * bins * colours; at++) own[at % colours] += counts[at] /= present || 1;
      return own;
    });
    return { rows, counts, totals, bins, colours };
  });

  /** @param {number} colour */
  #isShown = (colour) => colour < COLOURS && [-1, colour].includes(Number(this.shade.select.value));

  #draw() {
    if (!this.#latest || !this.element.isConnected) return;
    const { scene, picture } = this.#latest;
    const { rows } = picture;
    const room = this.#scroller.clientHeight - LABEL_HEIGHT;
    const height = scene.state.fit ? Math.min(room, rows.length * MAX_ROW_HEIGHT) : rows.length * LABEL_HEIGHT;
    const shown = picture.totals.map((own) => own.map((count, colour) => (this.#isShown(colour) ? count : 0)));
    const { typical, distances, isOutlier } = compareRows(rows, shown);
    this.#lines = linesOf(rows, distances, height);
    this.#scroller.style.setProperty("--height", `${height}px`);
    drawRanks(this.#canvas, picture, this.#lines, this.#isShown);
    drawTotals(this.#totals, picture, this.#lines, this.#isShown);
    const odd = oddRuns(rows, isOutlier);
    const size = (/** @type {typeof odd[0]} */ { top, bottom, state }) => (state === "whole" ? Math.max(...distances.slice(top, bottom + 1)) : Number.MAX_VALUE);
    odd.sort((a, b) => size(b) - size(a));
    this.#label(odd, height / rows.length);
    const difference = (/** @type {typeof odd[0]} */ { top, bottom }) => {
      const excess = typical.map((usual, colour) => shown.slice(top, bottom + 1).reduce((sum, own) => sum + own[colour] - usual, 0) / (bottom + 1 - top));
      const [most, least] = [Math.max(...excess), Math.min(...excess)];
      const largest = most > -least / 2 ? most : least;
      return `${amount(Math.abs(largest), scene.events[scene.event])} ${largest > 0 ? "more" : "less"} in ${scene.colours.names[excess.indexOf(largest)]}`;
    };
    const entry = (/** @type {typeof odd[0]} */ own) => [
      own.state === "missing" ? ranksName(own) : button(ranksName(own), () => this.#keep(own.top, own.bottom), { class: "link" }),
      own.state === "whole" ? difference(own) : el("span", { class: "bad" }, own.state),
    ];
    fill(
      this.#aside,
      el("h2", {}, "Unusual ranks"),
      el("p", { class: "dim" }, odd.length > 0 ? "Each against the median rank, in the code that is shown." : "No rank stands apart in the code that is shown."),
      table([], odd.slice(0, MAX_LISTED).map(entry), 2),
      odd.length > MAX_LISTED && el("p", { class: "dim" }, `And ${odd.length - MAX_LISTED} more.`),
    );
  }

  /**
   * The unusual first, and then round numbers where there is room.
   * @param {ReturnType<typeof oddRuns>} odd
   * @param {number} rowHeight
   */
  #label(odd, rowHeight) {
    const { rows } = this.job;
    const step = [1, 2, 5, 10, 20, 50, 100, 200, 500].find((own) => own * rowHeight >= (own > 1 ? 2 : 1) * LABEL_HEIGHT) ?? 1000;
    const wanted = [
      ...odd.map((own) => ({ row: (own.top + own.bottom) / 2, text: ranksName(own), class: own.state === "whole" ? "odd" : "bad" })),
      ...rows.flatMap(({ first, present }, row) => (first % (step * present) < present ? { row, text: String(first), class: "dim" } : [])),
    ];
    /** @type {typeof wanted} */
    const placed = [];
    for (const label of wanted) if (placed.every(({ row }) => Math.abs(row - label.row) * rowHeight >= LABEL_HEIGHT - 0.5)) placed.push(label);
    fill(this.#labels, placed.map((label) => el("span", { class: label.class, "--at": (label.row + 0.5) / rows.length }, label.text)));
  }

  /** @param {MouseEvent} event */
  #rowAt({ offsetY }) {
    const line = Math.floor((offsetY / this.#canvas.clientHeight) * this.#lines.length);
    return this.#lines[Math.max(0, Math.min(line, this.#lines.length - 1))];
  }

  /** @param {number} row */
  #describe(row) {
    if (!this.#latest) return;
    const { scene, picture, span } = this.#latest;
    const [own, totals] = [picture.rows[row], picture.totals[row]];
    const hottest = [...totals.keys()].filter((colour) => colour < COLOURS && totals[colour] > 0).sort((a, b) => totals[b] - totals[a]);
    const figures = hottest.slice(0, 3).map((colour) => `${amount(totals[colour], scene.events[scene.event])} in ${scene.colours.names[colour]}`);
    const text = own.state === "missing" ? "" : `${figures.join(", ") || "nothing"}, within ${time(1000 * (span[1] - span[0]))}`;
    fill(this.#readout, el("strong", {}, ranksName(own)), own.state !== "whole" && el("span", { class: "bad" }, own.state), el("span", {}, text));
  }

  /**
   * Filters the other views. This one goes on showing every rank.
   * @param {number} top
   * @param {number} bottom
   */
  #keep(top, bottom) {
    const threads = this.#latest?.all.threads ?? [];
    const rowOf = (/** @type {number} */ id) => this.job.rowOfRank.get(threads[id].rank) ?? -1;
    const kept = [...threads.keys()].filter((id) => rowOf(id) >= top && rowOf(id) <= bottom);
    if (kept.length > 0) this.app.go({ threads: kept });
  }
}

/** @file The chosen event over time, for all threads and for each. It is the filter of both. */

import { coloursOfCells, palette } from "#page/model/colours.js";
import { memo } from "#page/model/memo.js";
import { trackFilters } from "#page/model/selector.js";
import { during } from "#page/parts/activity.js";
import { functionName } from "#page/parts/cells.js";
import { button, choice, el, fill } from "#page/parts/dom.js";
import { percent, plural, processName, threadName } from "#page/parts/format.js";
import { SpanBands } from "#page/parts/span-bands.js";
import { LANE_HEIGHT, TOP_HEIGHT, drawBars, ticks } from "#page/parts/timeline-bars.js";
import { TimeWindow } from "#page/parts/timeline-window.js";
import { groupCount } from "#page/source/numbers.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { Threads } from "#page/source/answers.js" */

/** The last has all further threads. */
const MAX_LANES = 40;
/** For the busiest thread. With fewer, its bars would show the beat of the samples against the bins. */
const MIN_SAMPLES_IN_A_BIN = 4;
const MIN_BINS = 100;

/** Busiest first. */
const lanesOf = memo((/** @type {Threads} */ { threads, tracks }, /** @type {number} */ event) => {
  const counts = new Float64Array(threads.length);
  for (const track of tracks) if (track.event === event) counts[track.thread] += track.count;
  const busy = [...threads.keys()].filter((id) => counts[id] > 0).sort((a, b) => counts[b] - counts[a]);
  const members = busy.slice(0, MAX_LANES - 1).map((id) => [id]);
  if (busy.length >= MAX_LANES) members.push(busy.slice(MAX_LANES - 1));
  const groups = new Uint8Array(threads.length);
  members.forEach((ids, lane) => ids.forEach((id) => (groups[id] = lane + 1)));
  return { groups, lanes: members.map((ids) => ({ ids, count: ids.reduce((sum, id) => sum + counts[id], 0) })) };
});

export class Timeline {
  #legend = el("div", { class: "legend" });
  #axis = el("div", { class: "axis" });
  #labels = el("div", { class: "labels" });
  #top = el("canvas");
  #lanes = el("canvas");
  #scroller = el("div", { class: "lanes" }, this.#labels, this.#lanes);
  plot = el("div", { class: "plot", tabindex: 0, role: "group", "aria-label": "Time window" }, this.#axis, this.#top);
  /** @type {Scene | null} */
  #scene = null;
  #isDrawing = false;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    const by = /** @type {[string, string][]} */ ([["module", "module"], ["function", "function"]]);
    this.colour = choice("Colour by", by, (colour) => app.adjust({ colour }));
    this.window = new TimeWindow(app, this.plot, this.#lanes);
    this.bands = new SpanBands(app);
    this.element = el(
      "section",
      { class: "timeline", "aria-label": "Timeline", "--top": `${TOP_HEIGHT}px`, "--lane": `${LANE_HEIGHT}px` },
      el("div", { class: "key" }, this.colour.element, this.#legend),
      el("div", { class: "tracks" }, el("div", { class: "all" }, el("span", { class: "dim" }, "All threads"), this.plot), this.bands.element, this.#scroller, this.window.element),
    );
    new ResizeObserver(() => during(this.#draw())).observe(this.plot);
  }

  /** @param {Scene} scene */
  update(scene) {
    this.#scene = scene;
    this.element.hidden = !scene.state.timeline || scene.whole.sum(scene.event).samples === 0;
    if (this.element.hidden) return;
    const { by, names } = scene.colours;
    this.colour.select.value = by;
    const entry = (/** @type {string} */ name, /** @type {number} */ index) =>
      el("span", { "--colour": `var(--strong${index})`, title: name }, by === "function" ? functionName(scene.stacks, name) : el("span", {}, name));
    fill(this.#legend, names.map(entry));
    const { threads } = this.app;
    if (!threads) return;
    const span = this.#span(scene, threads);
    const marks = this.app.result.runs.find((run) => run.events.some(({ name }) => name === scene.events[scene.event].name))?.marks ?? [];
    const left = (/** @type {number} */ us) => ({ "--at": (us - span[0]) / (span[1] - span[0]) });
    fill(
      this.#axis,
      ticks(span).map(({ us, text }) => el("span", left(us), text)),
      marks
        .filter(({ timeUs }) => timeUs >= span[0] && timeUs <= span[1])
        .map(({ timeUs, label }) => el("span", { class: "mark", title: label, ...left(timeUs) }, label)),
    );
    this.window.update(span, marks.map((mark) => mark.timeUs), scene.range);
    this.#label(scene, threads);
    during(this.#draw());
  }

  /**
   * @param {Scene} scene
   * @param {Threads} threads
   */
  #span({ state: { span } }, { startUs, endUs }) {
    return span[0] < span[1] ? span : [startUs, endUs];
  }

  /**
   * @param {Scene} scene
   * @param {Threads} threads
   */
  #label(scene, threads) {
    const { lanes } = lanesOf(threads, scene.event);
    const chosen = new Set(scene.state.threads);
    this.#scroller.hidden = lanes.length < 2;
    const label = (/** @type {typeof lanes[0]} */ { ids, count }) => {
      const isChosen = ids.every((id) => chosen.has(id));
      const name = ids.length > 1 ? plural(ids.length, "more thread") : threadName(threads.threads[ids[0]]);
      const choose = (/** @type {MouseEvent} */ { ctrlKey, metaKey, shiftKey }) => {
        const isAdding = ctrlKey || metaKey || shiftKey;
        const others = isAdding ? [...chosen].filter((id) => !ids.includes(id)) : [];
        this.app.go({ threads: isChosen && (isAdding || chosen.size === ids.length) ? others : [...others, ...ids] });
      };
      const title = `${name}, in ${processName(threads.threads[ids[0]])}\nClick for this alone, or with Shift to add it`;
      const share = el("span", { class: "dim" }, percent(count, scene.whole.sum(scene.event).count));
      return button([el("span", {}, name), share], choose, { "aria-pressed": String(isChosen), title });
    };
    fill(this.#labels, lanes.map(label));
  }

  /** @param {Scene} scene Its weights do not matter, so the server can work on both at once. */
  askAhead(scene) {
    const { threads } = this.app;
    // Drawing reports a failure.
    if (threads && !this.#isDrawing && !this.element.hidden && scene.state.timeline) this.#ask(scene, threads).answer.catch(() => {});
  }

  /** One question at a time, and then only the latest. */
  async #draw() {
    if (this.#isDrawing) return;
    this.#isDrawing = true;
    try {
      let drawn = "";
      for (let scene = null; scene !== this.#scene || drawn !== String(this.plot.clientWidth); ) {
        [scene, drawn] = [this.#scene, String(this.plot.clientWidth)];
        if (scene && this.app.threads && !this.element.hidden) await this.#drawScene(scene, this.app.threads);
      }
    } finally {
      this.#isDrawing = false;
    }
  }

  /**
   * @param {Scene} scene
   * @param {Threads} threads
   */
  #ask(scene, threads) {
    const { state, event } = scene;
    const [width, [sinceUs, untilUs]] = [this.plot.clientWidth, this.#span(scene, threads)];
    const samples = new Float64Array(threads.threads.length);
    for (const track of threads.tracks) if (track.event === event) samples[track.thread] += track.samples;
    const busiest = samples.reduce((most, own) => Math.max(most, own), 0);
    const inSight = (busiest * (untilUs - sinceUs)) / (threads.endUs - threads.startUs);
    const bins = Math.ceil(Math.max(MIN_BINS, Math.min(width / 3, inSight / MIN_SAMPLES_IN_A_BIN)));
    const stressed = scene.found?.nodes ?? (state.function < 0 ? null : scene.nodesUnder(state.function));
    const cells = coloursOfCells(this.app.stacks, state.inlined, scene.colours, event, this.app.selector.cells(state), stressed);
    const answer = this.#counts(sinceUs, untilUs, this.#lanesOfTracks(threads, event, trackFilters(state)), cells, bins);
    return { answer, bins, colours: groupCount(cells), width };
  }

  /**
   * @param {Scene} scene
   * @param {Threads} threads
   */
  async #drawScene(scene, threads) {
    const { state, event } = scene;
    const { lanes } = lanesOf(threads, event);
    const { answer, bins, colours, width } = this.#ask(scene, threads);
    const found = await answer;
    const chosen = new Set(state.threads);
    const isChosen = lanes.map(({ ids }) => chosen.size === 0 || ids.some((id) => chosen.has(id)));
    // Lanes at the end are absent if the filters leave them no track.
    const counts = new Float64Array(Math.max(lanes.length, 1) * bins * colours);
    counts.set(found);
    const [threadsInLastLane, fills] = [lanes.at(-1)?.ids.length ?? 1, palette().strong];
    drawBars(this.#top, this.#lanes, { counts, bins, colours, isChosen, threadsInLastLane, width, fills });
    await this.bands.draw(scene, threads, this.#span(scene, threads), width);
  }

  /** @type {(sinceUs: number, untilUs: number, tracks: Uint8Array, cells: Uint8Array, bins: number) => Promise<Float64Array>} */
  #counts = memo((sinceUs, untilUs, tracks, cells, bins) => this.app.source.timeline({ ranges: [[sinceUs, untilUs]], tracks, cells }, bins));

  /** @type {(threads: Threads, event: number, filters: string) => Uint8Array} */
  #lanesOfTracks = memo((threads, event, filters) => {
    const { groups } = lanesOf(threads, event);
    const filter = /** @type {{objects: number[], data: number[]}} */ (JSON.parse(filters));
    return this.app.selector.tracks(threads, filter, (track) => (track.event === event ? groups[track.thread] : 0));
  });
}

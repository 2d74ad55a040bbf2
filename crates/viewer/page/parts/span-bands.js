/** @file The timeline's bands of ITT frames and tasks. A click on one selects its time. */

import { COLOURS, palette } from "#page/model/colours.js";
import { cached } from "#page/model/memo.js";
import { el, freshCanvas, fill } from "#page/parts/dom.js";
import { plural, printable, threadName, time } from "#page/parts/format.js";
import { timeRange } from "#page/state.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { Band, Spans, Threads } from "#page/source/answers.js" */

const LEVEL_HEIGHT = 15;
/** Spans that lie deeper are not drawn. */
const MAX_LEVELS = 4;
const MIN_LABELLED_WIDTH = 24;

/** A span takes the first level that is free, which puts an inner one under its outer. */
const levelsOf = cached((/** @type {Band} */ { starts, ends }) => {
  /** @type {number[]} */
  const busyUntil = [];
  const levels = starts.map((start, index) => {
    const free = busyUntil.findIndex((end) => end <= start);
    const level = Math.min(free < 0 ? busyUntil.length : free, MAX_LEVELS);
    if (level < MAX_LEVELS) busyUntil[level] = ends[index];
    return level;
  });
  return { levels, count: busyUntil.length };
});

export class SpanBands {
  element = el("div", { class: "bands" });

  /** @param {App} app */
  constructor(app) {
    this.app = app;
  }

  /**
   * The tasks are those of the first chosen thread that has any, or else of the one that has most.
   * @param {Scene} scene
   * @param {Threads} all
   * @param {number[]} span
   * @param {number} width
   */
  async draw(scene, all, span, width) {
    const { result, source } = this.app;
    if (!result.hasSpans) return;
    const spans = await source.json("spans");
    const { name } = scene.events[scene.event];
    const bands = spans.bands.filter(({ run }) => result.runs[run].events.some((event) => event.name === name));
    const chosen = scene.state.threads.flatMap((id) => all.threads[id] ?? []);
    const isChosen = (/** @type {Band} */ { isFrame, thread }) =>
      chosen.length === 0 || chosen.some(({ rank, pid, tid }) => rank === thread.rank && pid === thread.pid && (isFrame || tid === thread.tid));
    const shown = [true, false].flatMap((isFrame) => bands.find((band) => band.isFrame === isFrame && isChosen(band)) ?? []);
    fill(this.element, shown.map((band) => this.#row(spans, band, span, width)));
  }

  /**
   * @param {Spans} spans
   * @param {Band} band
   * @param {number[]} span
   * @param {number} width
   */
  #row({ names, leftOut }, band, [startUs, endUs], width) {
    const { levels, count } = levelsOf(band);
    const { rank, process } = band.thread;
    const label = band.isFrame ? `Frames of ${rank === null ? process : `rank ${rank}`}` : `Tasks of ${threadName(band.thread)}`;
    const canvas = el("canvas", { role: "img", "aria-label": label });
    const context = freshCanvas(canvas, width, count * LEVEL_HEIGHT);
    const { soft, read } = palette();
    const [ink, pixelUs] = [read("ink"), (endUs - startUs) / width];
    Object.assign(context, { font: `11px ${read("sans")}`, textBaseline: "middle" });
    const drawnUntil = Array(count).fill(-Infinity);
    levels.forEach((level, index) => {
      const [left, right] = [band.starts[index], band.ends[index]].map((us) => Math.min(Math.max((us - startUs) / pixelUs, -1), width + 1));
      if (level >= count || right < 0 || left > width || right <= drawnUntil[level]) return;
      const [top, length] = [level * LEVEL_HEIGHT, right - left > 3 ? right - left - 1 : Math.max(right - left, 1)];
      drawnUntil[level] = left + length;
      context.fillStyle = soft[band.names[index] % (COLOURS - 1)];
      context.fillRect(left, top + 1, length, LEVEL_HEIGHT - 1);
      if (length < MIN_LABELLED_WIDTH) return;
      context.save();
      context.beginPath();
      context.rect(left, top, length - 2, LEVEL_HEIGHT);
      context.clip();
      context.fillStyle = ink;
      context.fillText(printable(names[band.names[index]]), left + 4, top + LEVEL_HEIGHT / 2 + 1);
      context.restore();
    });
    const at = (/** @type {MouseEvent} */ { offsetX, offsetY }) => {
      const [us, wanted] = [startUs + offsetX * pixelUs, Math.floor(offsetY / LEVEL_HEIGHT)];
      return levels.findIndex((level, index) => level === wanted && band.starts[index] <= us + pixelUs / 2 && band.ends[index] >= us - pixelUs / 2);
    };
    canvas.addEventListener("pointermove", (event) => {
      const index = at(event);
      canvas.title = index < 0 ? "" : printable(`${names[band.names[index]]}: ${time(1000 * (band.ends[index] - band.starts[index]))}`);
    });
    canvas.addEventListener("click", (event) => {
      const index = at(event);
      if (index >= 0) this.app.go(timeRange([band.starts[index], Math.max(band.ends[index], band.starts[index] + 1)]));
    });
    const title = `${label}\nChoose a thread to see its own${leftOut > 0 ? `\nThe ${plural(leftOut, "shortest span")} of the result are not drawn` : ""}`;
    return el("div", { class: "all" }, el("span", { class: "dim", title }, label), canvas);
  }
}

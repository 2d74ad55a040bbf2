/** @file The charts of the whole run, to which no filter applies. */

import { el } from "#page/parts/dom.js";
import { bytes, percent, plural, time } from "#page/parts/format.js";

/** @import { Result } from "#page/source/answers.js" */

/** With more columns than this, they have no room for their shares, and only some have a number. */
const MAX_LABELS = 9;

/**
 * A column for each number of CPUs, up to all that the machine has.
 * @param {Result} result
 */
export function cpusInUse({ cpusInUse: seconds, machine, runs }) {
  const whole = seconds.reduce((sum, own) => sum + own, 0);
  const tallest = seconds.reduce((most, own) => Math.max(most, own), 0);
  const length = Math.max(seconds.length, machine.cpus + 1);
  const step = 2 ** Math.max(0, Math.ceil(Math.log2(length / MAX_LABELS)));
  const column = (/** @type {number} */ count) => {
    const own = seconds[count] ?? 0;
    const title = `${plural(count, "CPU")} for ${time(own * 1e9)}, ${percent(own, whole)}`;
    return el(
      "div",
      { role: "listitem", title, "aria-label": title, class: count === 0 && "idle", "--share": own / tallest || 0 },
      el("div", {}, step === 1 && own > 0 && el("span", {}, percent(own, whole))),
      el("span", { class: "dim" }, count % step === 0 && String(count)),
    );
  };
  const ofRanks = runs.some((run) => run.rank !== runs[0].rank) ? ", as the mean of the ranks" : "";
  return [
    el("p", { class: "dim" }, `Share of the whole run${ofRanks}`),
    el("div", { class: "histogram", role: "list" }, Array.from({ length }, (_, count) => column(count))),
  ];
}

/** @param {NonNullable<Result["resident"]>} resident */
export function residentMemory({ endUs, bytes: sizes }) {
  const most = Math.max(...sizes);
  const timeOf = (/** @type {number} */ bin) => time((1000 * endUs * bin) / sizes.length);
  const corners = sizes.flatMap((size, bin) => [bin, bin + 1].map((edge) => `${(100 * edge) / sizes.length}% ${100 - (100 * size) / (most || 1)}%`));
  const peak = `At most ${bytes(most)}, after ${timeOf(sizes.indexOf(most))}`;
  const readout = el("p", { class: "dim" }, peak);
  const area = el("div", { class: "area", role: "img", "aria-label": peak, "--outline": `polygon(0 100%, ${corners.join()}, 100% 100%)` });
  area.addEventListener("pointermove", ({ offsetX }) => {
    const bin = Math.max(0, Math.min(Math.floor((offsetX / area.clientWidth) * sizes.length), sizes.length - 1));
    readout.textContent = `${sizes[bin] > 0 ? bytes(sizes[bin]) : "No reading"} after ${timeOf(bin)}`;
  });
  area.addEventListener("pointerleave", () => (readout.textContent = peak));
  return [readout, area, el("div", { class: "ends dim" }, [0, 0.5, 1].map((part) => el("span", {}, timeOf(part * sizes.length))))];
}

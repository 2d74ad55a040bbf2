/** @file Reads the answers in the single file, and stands in for `src/index/selection.rs`. */

import { cached } from "#page/model/memo.js";
import { Reader, groupCount, weightList } from "#page/source/numbers.js";
import { rangesOf } from "#page/source/times.js";

/** @import { Scope, Selection, Source, Threads } from "#page/source/answers.js" */

/** Taken before the page replaces the body. */
const ANSWERS = new Map(Array.from(document.querySelectorAll("[id^=answer-]"), (script) => [script.id, script]));

/** The parts of a sample's period that lie before and after its time, as in `src/index/extent.rs`. */
const REACH = { point: [0, 0], before: [1, 0], around: [0.5, 0.5] };

export const IS_FILE = ANSWERS.size > 0;

/** @param {string} name */
async function unpack(name) {
  try {
    const text = atob(ANSWERS.get(`answer-${name}`)?.textContent ?? "");
    const packed = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Uint8Array(await new Response(stream).arrayBuffer());
  } catch (cause) {
    throw new Error("This file is damaged or cut short. Copy or export it again.", { cause });
  }
}

/**
 * @param {Uint8Array} groups
 * @param {number} id
 */
function group(groups, id) {
  return id < groups.length ? groups[id] : 1;
}

/** @implements {Source} */
export class EmbeddedSource {
  isFile = true;
  bytes = unpack;
  json = cached(async (/** @type {string} */ name) => JSON.parse(new TextDecoder().decode(await unpack(name))));

  #tracks = cached(async () => {
    const reader = new Reader(await unpack("samples"));
    return /** @type {Threads} */ (await this.json("threads")).tracks.map(({ run, extent, samples }) => {
      const times = reader.fill(new Float64Array(samples));
      for (let index = 1; index < samples; index++) times[index] += times[index - 1];
      const periods = reader.fill(new Float64Array(samples));
      return { run, extent, times, periods, cells: reader.fill(new Int32Array(samples)) };
    });
  });

  /**
   * @param {Selection} selection
   * @param {number} cellCount
   */
  async weigh(selection, cellCount) {
    const all = await this.#tracks(null);
    const sums = { tracks: weightList(all.length), cells: weightList(cellCount) };
    all.forEach(({ run, times, periods, cells }, track) => {
      if (!group(selection.tracks, track)) return;
      const [sinceUs, untilUs] = selection.ranges[run] ?? selection.ranges[0];
      for (let index = 0; index < times.length && times[index] < untilUs; index++) {
        if (times[index] < sinceUs || !group(selection.cells, cells[index])) continue;
        sums.cells.samples[cells[index]]++;
        sums.cells.count[cells[index]] += periods[index];
        sums.tracks.samples[track]++;
        sums.tracks.count[track] += periods[index];
      }
    });
    return sums;
  }

  /**
   * @param {Selection} selection
   * @param {number} bins
   */
  async timeline(selection, bins) {
    const [sinceUs, untilUs] = selection.ranges[0];
    const [colours, binsPerUs] = [groupCount(selection.cells), bins / (untilUs - sinceUs)];
    const counts = new Float64Array(groupCount(selection.tracks) * bins * colours);
    (await this.#tracks(null)).forEach(({ extent, times, periods, cells }, track) => {
      const lane = group(selection.tracks, track) - 1;
      if (lane < 0) return;
      const [before, after] = REACH[extent];
      for (let index = 0; index < times.length; index++) {
        const colour = group(selection.cells, cells[index]) - 1;
        if (colour < 0) continue;
        const [first, time, length] = [lane * bins * colours + colour, times[index] - sinceUs, periods[index] / 1000];
        if (extent === "point") {
          if (time >= 0 && times[index] < untilUs) counts[first + Math.min(Math.floor(time * binsPerUs), bins - 1) * colours] += periods[index];
          continue;
        }
        const [from, to] = [(time - before * length) * binsPerUs, (time + after * length) * binsPerUs];
        for (let bin = Math.max(Math.floor(from), 0); bin < Math.min(to, bins); bin++) {
          counts[first + bin * colours] += Math.round((1000 * (Math.min(to, bin + 1) - Math.max(from, bin))) / binsPerUs);
        }
      }
    });
    return counts;
  }

  /** @param {number} id */
  async listing(id) {
    return (await this.json("listings"))[id] ?? null;
  }

  /** @param {Scope} scope The file has only the steady state of all threads. */
  async ranges(scope) {
    return rangesOf(scope, (await this.json("result")).runs, scope.steady ? await this.json("steady") : null);
  }

  /**
   * @param {Scope} _scope The file has only the comparisons of the whole results.
   * @param {number} event
   * @param {string} kind
   */
  async compare(_scope, event, kind) {
    return (await this.json("comparisons"))[event][kind];
  }
}

/** @file Sums the tracks of a result with waits: by thread, by object and by waker. */

import { memo } from "#page/model/memo.js";
import { weightList } from "#page/source/numbers.js";

/** @import { Weights } from "#page/model/weights.js" */
/** @import { Frame, Result, Threads, WaitObject, Waits, WeightList } from "#page/source/answers.js" */

/** @typedef {Threads & {waits: Waits}} ThreadsWithWaits */

/** A thread is in one of them at a time. Each has a colour of its name in the style sheet. */
export const STATES = /** @type {const} */ (["running", "queued", "blocked"]);

/**
 * The event for each state and for elapsed time, or -1.
 * @param {Result} result
 */
export function timeEvents({ events }) {
  const find = (/** @type {string} */ measure) => events.findIndex((event) => event.isSampled && event.measure === measure);
  return { running: find("cpu_time"), queued: find("queue_time"), blocked: find("wait_time"), elapsed: find("elapsed_time") };
}

/** @param {WaitObject} object */
export function objectName({ kind, name }) {
  return name ?? (kind === null ? "[unseen waits]" : kind === "sleep" ? "sleep" : `unnamed ${kind}`);
}

/**
 * @param {Threads} all
 * @param {Weights} weights
 * @param {number} event
 * @param {number} length
 * @param {(track: number) => number} rowOf Negative for a track that is in no row.
 * @returns {WeightList}
 */
export function sumTracks({ tracks }, weights, event, length, rowOf) {
  const sums = weightList(length);
  tracks.forEach((track, index) => {
    const row = track.event === event ? rowOf(index) : -1;
    if (row < 0) return;
    sums.samples[row] += weights.tracks?.samples[index] ?? track.samples;
    sums.count[row] += weights.tracks?.count[index] ?? track.count;
  });
  return sums;
}

/** Each object's times, and how many threads waited for it. Idle threads take no elapsed time, so that gives the order. */
export const objectSums = memo((/** @type {Result} */ result, /** @type {ThreadsWithWaits} */ all, /** @type {Weights} */ weights) => {
  const { objects, trackObjects } = all.waits;
  const events = timeEvents(result);
  const [elapsed, blocked] = [events.elapsed, events.blocked].map((event) => sumTracks(all, weights, event, objects.length, (track) => trackObjects[track]));
  const [threads, latest] = [new Int32Array(objects.length), new Int32Array(objects.length).fill(-1)];
  // An event's tracks are in order of thread.
  all.tracks.forEach(({ event, thread }, track) => {
    const object = trackObjects[track];
    if (event !== events.blocked || weights.tracks?.samples[track] === 0 || latest[object] === thread) return;
    latest[object] = thread;
    threads[object]++;
  });
  const rows = [...objects.keys()].filter((object) => elapsed.samples[object] + blocked.samples[object] > 0);
  rows.sort((a, b) => elapsed.count[b] - elapsed.count[a] || blocked.count[b] - blocked.count[a]);
  return { rows, elapsed, blocked, threads };
});

/**
 * The functions that ended an object's waits, longest first, each with its heaviest stack.
 * @param {ThreadsWithWaits} all
 * @param {Weights} weights
 * @param {number} event
 * @param {number} object
 */
export function wakersOf(all, weights, event, object) {
  const { wakers, trackObjects, trackWakers } = all.waits;
  const { samples, count } = sumTracks(all, weights, event, wakers.length, (track) => (trackObjects[track] === object ? trackWakers[track] : -1));
  /** @type {Map<string, {frames: Frame[], samples: number, count: number}>} */
  const byName = new Map();
  for (const stack of [...wakers.keys()].filter((own) => samples[own] > 0).sort((a, b) => count[b] - count[a])) {
    const frames = wakers[stack];
    const known = byName.get(frames[0].name) ?? { frames, samples: 0, count: 0 };
    byName.set(frames[0].name, { frames: known.frames, samples: known.samples + samples[stack], count: known.count + count[stack] });
  }
  return [...byName.values()].sort((a, b) => b.count - a.count);
}

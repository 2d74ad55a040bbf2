/** @file What a row of the table can stand for. */

import { cached, memo } from "#page/model/memo.js";
import { placesBy } from "#page/model/places.js";
import { fileName, threadName } from "#page/parts/format.js";
import { weightList } from "#page/source/numbers.js";

/** @import { App } from "#page/app.js" */
/** @import { Figures } from "#page/model/places.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Weights } from "#page/model/weights.js" */
/** @import { Threads } from "#page/source/answers.js" */
/** @import { State } from "#page/state.js" */

/**
 * @typedef {object} Rows
 * @property {string} title
 * @property {Figures} figures
 * @property {boolean} [isCode] Whether a row's name is a function's.
 * @property {(row: number) => string} name
 * @property {{title: string, of: (row: number) => string}} [context]
 * @property {(row: number) => number} [functionOf]
 * @property {(row: number) => Partial<State>} open
 */

/** @type {[string, string][]} */
export const GROUPINGS = ["function", "line", "module", "kind", "thread", "process", "rank"].map((key) => [key, key]);

const codePlaces = memo((/** @type {Stacks} */ stacks, /** @type {boolean} */ showsInlined) =>
  cached((/** @type {string} */ by) => {
    const { siteFunction, siteFile, siteLine, siteKind, siteIsInlined, functionModule } = stacks;
    const found = placesBy(stacks, (site) => {
      if (!showsInlined && siteIsInlined[site]) return null;
      // Code without lines is still told apart by function.
      if (by === "line") return siteFile[site] < 0 ? siteFunction[site] : `${siteFile[site]} ${siteLine[site]}`;
      if (siteKind[site] < 0) return null;
      return by === "module" ? functionModule[siteFunction[site]] : siteIsInlined[site] ? -1 : siteKind[site];
    });
    const hasSeveralFunctions = new Uint8Array(found.sites.length);
    found.places.ofSite.forEach((row, site) => {
      if (row >= 0 && siteFunction[site] !== siteFunction[found.sites[row]]) hasSeveralFunctions[row] = 1;
    });
    return { ...found, hasSeveralFunctions };
  }),
);

/** @type {(all: Threads | null, weights: Weights, by: string) => Rows} */
const threadRows = memo((all, weights, by) => {
  const { threads, tracks } = all ?? { threads: [], tracks: [] };
  /** @type {Map<string, number[]>} */
  const groups = new Map();
  threads.forEach((thread, id) => {
    const rank = thread.rank === null ? "" : `rank ${thread.rank}`;
    const process = `${rank && `${rank}: `}${thread.process} ${thread.pid}`;
    const key = by === "thread" ? `${id}` : by === "process" ? process : rank || "no rank";
    if (!groups.get(key)?.push(id)) groups.set(key, [id]);
  });
  const [keys, members, rowOf] = [[...groups.keys()], [...groups.values()], new Int32Array(threads.length)];
  members.forEach((ids, row) => ids.forEach((id) => (rowOf[id] = row)));
  const own = cached((/** @type {number} */ event) => {
    const sums = weightList(members.length);
    tracks.forEach((track, index) => {
      if (track.event !== event) return;
      sums.samples[rowOf[track.thread]] += weights.tracks?.samples[index] ?? track.samples;
      sums.count[rowOf[track.thread]] += weights.tracks?.count[index] ?? track.count;
    });
    return sums;
  });
  return {
    title: by[0].toUpperCase() + by.slice(1),
    figures: { own, total: own },
    name: (row) => (by === "thread" ? threadName(threads[row]) : keys[row]),
    context: by === "thread" ? { title: "Process", of: (row) => threads[row].process } : undefined,
    open: (row) => ({ threads: members[row], view: "table", by: "function" }),
  };
});

/**
 * @param {App} app
 * @param {Scene} scene
 * @param {string} by
 * @returns {Rows}
 */
export function rowsBy(app, scene, by) {
  const { stacks, weights, state } = scene;
  if (["thread", "process", "rank"].includes(by)) return threadRows(app.threads, weights, by);
  if (!["line", "module", "kind"].includes(by)) {
    return {
      title: "Function",
      figures: scene.figures,
      isCode: true,
      name: (row) => stacks.functions[row],
      context: { title: "Module", of: (row) => stacks.moduleName(row) },
      functionOf: (row) => row,
      open: (row) => ({ view: "source", function: row }),
    };
  }
  const { places, sites, hasSeveralFunctions } = codePlaces(stacks, state.inlined)(by);
  const figures = places.figures(weights);
  const functionOf = (/** @type {number} */ row) => stacks.siteFunction[sites[row]];
  if (by === "module") {
    const open = (/** @type {number} */ row) => ({ modules: [stacks.functionModule[functionOf(row)]], view: "table", by: "function" });
    return { title: "Module", figures, name: (row) => stacks.moduleName(functionOf(row)), open };
  }
  if (by === "kind") {
    const name = (/** @type {number} */ row) => (stacks.siteIsInlined[sites[row]] ? "inlined" : stacks.kinds[stacks.siteKind[sites[row]]]);
    return { title: "Kind of code", figures, name, open: () => ({}) };
  }
  const line = (/** @type {number} */ row) => {
    const file = stacks.files[stacks.siteFile[sites[row]]];
    return file === undefined ? "" : `${fileName(file)}:${stacks.siteLine[sites[row]]}`;
  };
  return {
    title: "Function",
    figures,
    isCode: true,
    name: (row) => (hasSeveralFunctions[row] ? "(several)" : stacks.functions[functionOf(row)]),
    context: { title: "Line", of: line },
    functionOf,
    open: (row) => ({ view: "source", function: functionOf(row) }),
  };
}

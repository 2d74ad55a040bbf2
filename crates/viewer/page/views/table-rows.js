/** @file What a row of the table can stand for. */

import { cached, memo } from "#page/model/memo.js";
import { Places, placesBy } from "#page/model/places.js";
import { weightAt } from "#page/model/weights.js";
import { fileName, processName } from "#page/parts/format.js";
import { weightList } from "#page/source/numbers.js";

/** @import { App } from "#page/app.js" */
/** @import { Figures } from "#page/model/places.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Weights } from "#page/model/weights.js" */
/** @import { GivenColumn, Grouping, Threads, Weight } from "#page/source/answers.js" */
/** @import { State } from "#page/state.js" */

/**
 * @typedef {object} Rows
 * @property {string} title
 * @property {Figures} figures
 * @property {boolean} [isCode] Whether a row's name is a function's.
 * @property {(row: number) => string} name
 * @property {{title: string, of: (row: number) => string}} [context]
 * @property {GivenColumn[]} [columns]
 * @property {(row: number) => string} [searchedText] What the search looks in, beside the name and the context.
 * @property {(row: number) => Partial<State>} [select] The function and the line that a row stands for.
 * @property {(rows: number[], state: State) => number} [find] The position of the row that has those. Without it, rows go by their numbers.
 * @property {(row: number) => Partial<State>} open
 */

const codePlaces = memo((/** @type {Stacks} */ stacks, /** @type {boolean} */ showsInlined) =>
  cached((/** @type {string} */ by) => {
    const { siteFunction, siteFile, siteLine, siteKind, siteIsInlined, functionModule } = stacks;
    const found = placesBy(stacks, (site) => {
      if (!showsInlined && siteIsInlined[site]) return null;
      // Code without lines is still told apart by function.
      if (by === "line") return siteFile[site] < 0 ? siteFunction[site] : `${siteFile[site]} ${siteLine[site]}`;
      return siteKind[site] < 0 ? null : functionModule[siteFunction[site]];
    });
    /** @type {Map<number, Set<number>>} For a line that several functions share, all but the first. */
    const others = new Map();
    found.places.ofSite.forEach((row, site) => {
      if (by === "line" && row >= 0 && siteFunction[site] !== siteFunction[found.sites[row]]) others.set(row, (others.get(row) ?? new Set()).add(siteFunction[site]));
    });
    return { ...found, others };
  }),
);

/**
 * The function and the line of the site that has most samples of its own, or else of the first.
 * @param {Scene} scene
 * @param {(site: number) => boolean} isWanted
 */
function hottestSite({ stacks, weights, event }, isWanted) {
  const { cellNode, nodeSite, eventStart, siteFunction } = stacks;
  const counts = Float64Array.from(siteFunction, (_, site) => (isWanted(site) ? 0 : -Infinity));
  for (let cell = eventStart[event]; cell < eventStart[event + 1]; cell++) counts[nodeSite[cellNode[cell]]] += weights.cells.count[cell];
  const site = counts.reduce((best, count, own) => (count > counts[best] ? own : best), 0);
  return { function: siteFunction[site], line: stacks.lineOf(site) };
}

const sitePlaces = memo((/** @type {Stacks} */ stacks, /** @type {Grouping} */ { rows, names, parents }, /** @type {boolean} */ showsInlined) => {
  const ofSite = stacks.siteFunction.map((_, site) => (showsInlined || !stacks.siteIsInlined[site] ? (rows[site] ?? -1) : -1));
  return new Places(stacks, ofSite, names.length, parents);
});

/** @type {(grouping: Grouping, all: Threads, weights: Weights) => Figures} */
const sumRows = ({ over, rows, names }, { tracks }, weights) => {
  const own = cached((/** @type {number} */ event) => {
    const sums = weightList(names.length);
    const add = (/** @type {number} */ item, /** @type {Weight} */ weight) => {
      sums.samples[rows[item]] += weight.samples;
      sums.count[rows[item]] += weight.count;
    };
    const { eventStart } = weights.stacks;
    if (over === "cells") for (let cell = eventStart[event]; cell < eventStart[event + 1]; cell++) add(cell, weightAt(weights.cells, cell));
    else tracks.forEach((track, index) => track.event === event && add(index, weights.tracks ? weightAt(weights.tracks, index) : track));
    return sums;
  });
  return { own, total: own };
};

const summedRows = memo(sumRows);

/**
 * The rows of the tracks, and then those of the cells, which divide the tracks' null row.
 * @type {(ofTracks: Grouping, ofCells: Grouping, all: Threads, weights: Weights, rest: Weights) => Rows}
 */
const layeredRows = memo((ofTracks, ofCells, all, weights, rest) => {
  const [first, second] = [sumRows(ofTracks, all, weights), sumRows(ofCells, all, rest)];
  const names = [...ofTracks.names, ...ofCells.names];
  const own = cached((/** @type {number} */ event) => {
    const sums = weightList(names.length);
    for (const figure of /** @type {const} */ (["samples", "count"])) {
      sums[figure].set(first.own(event)[figure]);
      sums[figure].set(second.own(event)[figure], ofTracks.names.length);
      if (ofTracks.nullRow !== null) sums[figure][ofTracks.nullRow] = 0;
    }
    return sums;
  });
  return { title: ofTracks.title, figures: { own, total: own }, name: (row) => names[row], open: () => ({}) };
});

/**
 * The rows of a key that the server has grouped by.
 * @param {Scene} scene
 * @param {Grouping} grouping
 * @param {Threads} all
 * @returns {Rows}
 */
export function givenRows(scene, grouping, all) {
  const { stacks, weights, state } = scene;
  const { title, over, rows, names, isOfThreads, functions, columns } = grouping;
  const figures = over === "sites" ? sitePlaces(stacks, grouping, state.inlined).figures(weights) : summedRows(grouping, all, weights);
  const threadsOf = (/** @type {number} */ row) => [...new Set(all.tracks.filter((_, track) => rows[track] === row).map((track) => track.thread))];
  /** @type {Rows} */
  const given = { title, figures, columns, name: (row) => names[row], open: (row) => (isOfThreads ? { threads: threadsOf(row), view: "table", by: "function" } : {}) };
  if (functions) {
    given.select = (row) => (functions[row] === null ? {} : hottestSite(scene, (site) => rows[site] === row && stacks.siteFunction[site] === functions[row]));
    given.open = (row) => (functions[row] === null ? {} : { view: "source" });
  }
  const { waits } = all;
  if (waits && [all.groupings.wait, all.groupings.object].includes(grouping)) {
    const objectsOf = (/** @type {number} */ row) => [...new Set(waits.trackObjects.filter((object, track) => object >= 0 && rows[track] === row))];
    given.open = (row) => (objectsOf(row).length > 0 ? { objects: objectsOf(row), view: "table", by: "function" } : {});
  }
  if (grouping === all.groupings.thread) {
    const processes = new Map(all.tracks.map(({ thread }, track) => [rows[track], processName(all.threads[thread])]));
    given.context = { title: "Process", of: (row) => processes.get(row) ?? "" };
  }
  return given;
}

/**
 * @param {App} app
 * @param {Scene} scene
 * @param {string} by
 * @returns {Promise<Rows>}
 */
export async function rowsBy({ source, result, selector }, scene, by) {
  if (!result.keys.includes(by) || ["function", "line", "module"].includes(by)) return codeRows(scene, by);
  const all = await source.json("threads");
  const [ofTracks, ofCode] = [all.groupings[by], (await source.json("groupings"))[by]];
  if (ofTracks && ofCode) return layeredRows(ofTracks, ofCode, all, scene.weights, await selector.weigh(scene.state, by));
  return givenRows(scene, ofTracks ?? ofCode, all);
}

/**
 * By line, by module, or else by function.
 * @param {Scene} scene
 * @param {string} by
 * @returns {Rows}
 */
export function codeRows(scene, by) {
  const { stacks, weights, state } = scene;
  if (by !== "line" && by !== "module") {
    return {
      title: "Function",
      figures: scene.figures,
      isCode: true,
      name: (row) => stacks.functions[row],
      context: { title: "Module", of: (row) => stacks.moduleName(row) },
      select: (row) => ({ function: row }),
      find: (rows, { function: id }) => rows.indexOf(id),
      open: () => ({ view: "source" }),
    };
  }
  const { places, sites, others } = codePlaces(stacks, state.inlined)(by);
  const figures = places.figures(weights);
  const functionOf = (/** @type {number} */ row) => stacks.siteFunction[sites[row]];
  if (by === "module") {
    const open = (/** @type {number} */ row) => ({ modules: [stacks.functionModule[functionOf(row)]], view: "table", by: "function" });
    return { title: "Module", figures, name: (row) => stacks.moduleName(functionOf(row)), open };
  }
  const line = (/** @type {number} */ row) => {
    const file = stacks.files[stacks.siteFile[sites[row]]];
    return file === undefined ? "" : `${fileName(file)}:${stacks.siteLine[sites[row]]}`;
  };
  const functionsOf = (/** @type {number} */ row) => [functionOf(row), ...(others.get(row) ?? [])];
  return {
    title: "Function",
    figures,
    isCode: true,
    name: (row) => (others.has(row) ? "(several)" : stacks.functions[functionOf(row)]),
    context: { title: "Line", of: line },
    searchedText: (row) => functionsOf(row).map((id) => `${stacks.functions[id]} ${stacks.moduleName(id)}`).join(" "),
    select: (row) => (others.has(row) ? hottestSite(scene, (site) => places.ofSite[site] === row) : { function: functionOf(row), line: stacks.lineOf(sites[row]) }),
    find: (rows, { function: id, line }) => {
      const own = id < 0 ? [] : rows.filter((row) => functionOf(row) === id || others.get(row)?.has(id));
      return rows.indexOf(own.find((row) => stacks.lineOf(sites[row]) === line) ?? own[0]);
    },
    open: () => ({ view: "source" }),
  };
}

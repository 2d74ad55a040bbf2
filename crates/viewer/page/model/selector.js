/** @file Turns the filters in the state into weights. */

import { cached, memo } from "#page/model/memo.js";
import { Weights } from "#page/model/weights.js";
import { FILTERS, NO_FILTERS } from "#page/state.js";

/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Scope, Source, Threads, Track } from "#page/source/answers.js" */
/** @import { State } from "#page/state.js" */

export const EVERYTHING = new Uint8Array();

/**
 * A URL may have been typed, or made for another result.
 * @param {State} state
 * @param {Stacks} stacks
 * @returns {State}
 */
export function withValidIds(state, stacks) {
  const isFunction = (/** @type {number} */ id) => id in stacks.functions;
  return {
    ...state,
    function: isFunction(state.function) ? state.function : -1,
    within: state.within.filter(isFunction),
    without: state.without.filter(isFunction),
    modules: state.modules.filter((id) => id in stacks.modules),
  };
}

/** @param {State} state */
export function isFiltered(state) {
  return FILTERS.some((key) => String(state[key]) !== String(NO_FILTERS[key]));
}

/**
 * The filters that `Selector.tracks` applies, as a text that a memo can compare.
 * @param {State} state
 */
export function trackFilters({ objects, data }) {
  return JSON.stringify({ objects, data });
}

export class Selector {
  /**
   * @param {Source} source
   * @param {Stacks} stacks
   */
  constructor(source, stacks) {
    this.source = source;
    this.stacks = stacks;
    this.whole = new Weights(stacks, stacks.cellWeights, null, null);
  }

  /**
   * @param {State} state
   * @param {string} [lacking] Keeps only the tracks that have no value for this key.
   */
  async weigh(state, lacking) {
    if (!isFiltered(state) && !lacking) return this.whole;
    return this.#weigh(JSON.stringify({ ...state, lacking }, [...FILTERS, "lacking"]));
  }

  /**
   * The filters in the terms of the command line.
   * @param {State} state
   * @returns {Scope}
   */
  scope({ since, until, steady, threads, modules }) {
    return { since, until, steady, threads, modules: modules.map((id) => this.stacks.modules[id].path) };
  }

  /** @param {State} state Only the steady state depends on the threads. */
  #ranges(state) {
    const { since, until, steady } = state;
    return since || until || steady ? this.source.ranges(this.scope({ ...state, threads: steady ? state.threads : [], modules: [] })) : null;
  }

  /**
   * Marks the cells that the filters on code keep.
   * @param {State} state
   */
  cells({ modules, within, without }) {
    return this.#cells(JSON.stringify([modules, within, without]));
  }

  /**
   * Each track's group, or 0 if the filter on objects or on data drops it.
   * @param {Threads} all
   * @param {{objects: number[], data: number[]}} state
   * @param {(track: Track) => number} groupOf
   */
  tracks({ tracks, waits, groupings, dataKeys }, { objects, data }, groupOf) {
    const [chosen, groups] = [new Set(objects), new Uint8Array(tracks.length)];
    const dataRows = groupings[dataKeys[data[0]]]?.rows ?? [];
    for (let id = 0; id < groups.length; id++) {
      if (data.length > 0 && dataRows[id] !== (data[1] ?? -1)) continue;
      if (chosen.size === 0 || chosen.has(waits?.trackObjects[id] ?? -1)) groups[id] = groupOf(tracks[id]);
    }
    return groups;
  }

  #weigh = cached(async (/** @type {string} */ filters) => {
    const state = /** @type {State & {lacking?: string}} */ (JSON.parse(filters));
    const ranges = await this.#ranges(state);
    const chosen = new Set(state.threads);
    const all = chosen.size + state.objects.length + state.data.length > 0 || state.lacking ? await this.source.json("threads") : null;
    const kept = all ? this.tracks(all, state, ({ thread }) => +(chosen.size === 0 || chosen.has(thread))) : EVERYTHING;
    const grouping = all?.groupings[state.lacking ?? ""];
    grouping?.rows.forEach((row, track) => (kept[track] &= +(row === grouping.nullRow)));
    const selection = { ranges: ranges?.error ? [[0, 0]] : (ranges?.runs ?? [[0, Number.MAX_SAFE_INTEGER]]), tracks: kept, cells: this.cells(state) };
    const { cells, tracks } = await this.source.weigh(selection, this.stacks.cellNode.length);
    return new Weights(this.stacks, cells, tracks, ranges);
  }, 2);

  #cells = memo((/** @type {string} */ filters) => {
    const [modules, within, without] = /** @type {number[][]} */ (JSON.parse(filters));
    if (modules.length + within.length + without.length === 0) return EVERYTHING;
    const { cellNode, nodeSite, siteFunction, functionModule } = this.stacks;
    const kept = new Uint8Array(cellNode.length).fill(1);
    const keep = (/** @type {(node: number) => unknown} */ passes) => {
      for (let cell = 0; cell < kept.length; cell++) if (!passes(cellNode[cell])) kept[cell] = 0;
    };
    if (modules.length) keep((node) => modules.includes(functionModule[siteFunction[nodeSite[node]]]));
    for (const id of [...within, ...without]) {
      const under = this.stacks.nodesUnder(this.stacks.callsOf(id));
      if (within.includes(id)) keep((node) => under[node]);
      if (without.includes(id)) keep((node) => !under[node]);
    }
    return kept;
  });
}

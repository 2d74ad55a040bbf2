/** @file Sums weights by a place in the code: a function, a line, a module or an instruction. */

import { cached, memo } from "#page/model/memo.js";
import { weightList } from "#page/source/numbers.js";

/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Weights } from "#page/model/weights.js" */
/** @import { WeightList } from "#page/source/answers.js" */

/**
 * Each takes an event, and gives a weight for each row.
 * @typedef {{own: (event: number) => WeightList, total: (event: number) => WeightList}} Figures
 */

export class Places {
  /** By node, the place that has its own samples, or -1. */
  #owner;
  /** Pairs of a node and a place that no node above it has, so that recursion counts once. */
  #outermost;

  /**
   * @param {Stacks} stacks
   * @param {Int32Array} ofSite A site with -1 is in no place. If it is inlined, what it was
   *   inlined into has its samples.
   * @param {number} length
   * @param {number[]} parents For each place, the one around it, or -1.
   */
  constructor(stacks, ofSite, length, parents = []) {
    this.stacks = stacks;
    this.ofSite = ofSite;
    this.length = length;
    const { nodeSite, nodeParent, nodeEnd, siteIsInlined } = stacks;
    const [owner, openUntil] = [new Int32Array(nodeSite.length), new Int32Array(length)];
    /** @type {number[]} */
    const outermost = [];
    for (let node = 0; node < owner.length; node++) {
      const place = ofSite[nodeSite[node]];
      owner[node] = place < 0 && siteIsInlined[nodeSite[node]] ? owner[nodeParent[node]] : place;
      for (let outer = place; outer >= 0 && node >= openUntil[outer]; outer = outer < parents.length ? parents[outer] : -1) {
        openUntil[outer] = nodeEnd[node];
        outermost.push(node, outer);
      }
    }
    this.#owner = owner;
    this.#outermost = Int32Array.from(outermost);
  }

  /** @type {(weights: Weights) => Figures} */
  figures = memo((weights) => ({
    own: cached((event) => this.#own(weights, event)),
    total: cached((event) => this.#total(weights, event)),
  }));

  /**
   * @param {Weights} weights
   * @param {number} event
   */
  #own({ cells }, event) {
    const { cellNode, eventStart } = this.stacks;
    const [sums, owner] = [weightList(this.length), this.#owner];
    for (let cell = eventStart[event]; cell < eventStart[event + 1]; cell++) {
      const place = owner[cellNode[cell]];
      if (place < 0) continue;
      sums.samples[place] += cells.samples[cell];
      sums.count[place] += cells.count[cell];
    }
    return sums;
  }

  /**
   * @param {Weights} weights
   * @param {number} event
   */
  #total(weights, event) {
    const { nodeEnd } = this.stacks;
    const { samples, count } = weights.before(event);
    const [sums, outermost] = [weightList(this.length), this.#outermost];
    for (let index = 0; index < outermost.length; index += 2) {
      const node = outermost[index];
      const place = outermost[index + 1];
      sums.samples[place] += samples[nodeEnd[node]] - samples[node];
      sums.count[place] += count[nodeEnd[node]] - count[node];
    }
    return sums;
  }
}

/**
 * Places for whatever `keyOf` tells apart, each with one of its sites.
 * @param {Stacks} stacks
 * @param {(site: number) => string | number | null} keyOf
 */
export function placesBy(stacks, keyOf) {
  /** @type {Map<string | number, number>} */
  const ids = new Map();
  /** @type {number[]} */
  const sites = [];
  const ofSite = stacks.siteFunction.map((_, site) => {
    const key = keyOf(site);
    if (key === null) return -1;
    if (!ids.has(key)) ids.set(key, sites.push(site) - 1);
    return /** @type {number} */ (ids.get(key));
  });
  return { places: new Places(stacks, ofSite, sites.length), sites, ids };
}

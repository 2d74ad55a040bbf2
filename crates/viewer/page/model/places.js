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

/** @param {Int32Array} list */
function doubled(list) {
  const longer = new Int32Array(2 * list.length);
  longer.set(list);
  return longer;
}

export class Places {
  /** By leaf, the place that has its own samples, or -1. */
  #owner;
  #parents;
  /** @type {Int32Array | undefined} */
  #spans;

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
    this.#parents = parents;
    const { nodeSite, nodeParent, siteIsInlined, leafNode } = stacks;
    this.#owner = leafNode.map((node) => {
      while (ofSite[nodeSite[node]] < 0 && siteIsInlined[nodeSite[node]]) node = nodeParent[node];
      return ofSite[nodeSite[node]];
    });
  }

  /**
   * Triples of a place, a first leaf and an end. They cover each leaf under a place once, so that
   * recursion counts once.
   */
  #findSpans() {
    const { ofSite, stacks: { nodeSite, nodeEnd, leavesBefore } } = this;
    const [parents, openUntil] = [this.#parents, new Int32Array(this.length)];
    let [spans, length] = [new Int32Array(3 * nodeSite.length), 0];
    for (let node = 0; node < nodeSite.length; node++) {
      for (let place = ofSite[nodeSite[node]]; place >= 0 && node >= openUntil[place]; place = place < parents.length ? parents[place] : -1) {
        if (length === spans.length) spans = doubled(spans);
        spans[length++] = place;
        spans[length++] = leavesBefore[node];
        spans[length++] = leavesBefore[(openUntil[place] = nodeEnd[node])];
      }
    }
    return spans.subarray(0, length);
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
    const { cellLeaf, eventStart } = this.stacks;
    const [sums, owner] = [weightList(this.length), this.#owner];
    for (let cell = eventStart[event]; cell < eventStart[event + 1]; cell++) {
      const place = owner[cellLeaf[cell]];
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
    const { samples, count } = weights.totals(event);
    const [sums, spans] = [weightList(this.length), (this.#spans ??= this.#findSpans())];
    for (let index = 0; index < spans.length; index += 3) {
      sums.samples[spans[index]] += samples[spans[index + 2]] - samples[spans[index + 1]];
      sums.count[spans[index]] += count[spans[index + 2]] - count[spans[index + 1]];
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
    let id = ids.get(key);
    if (id === undefined) ids.set(key, (id = sites.push(site) - 1));
    return id;
  });
  return { places: new Places(stacks, ofSite, sites.length), sites, ids };
}

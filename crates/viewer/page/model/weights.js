/** @file The samples that pass the filters. Every view's figures are sums of these. */

import { cached } from "#page/model/memo.js";
import { weightList } from "#page/source/numbers.js";

/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Weight, WeightList } from "#page/source/answers.js" */

export class Weights {
  /**
   * @param {Stacks} stacks
   * @param {WeightList} cells
   * @param {WeightList | null} tracks Absent without filters.
   */
  constructor(stacks, cells, tracks) {
    this.stacks = stacks;
    this.cells = cells;
    this.tracks = tracks;
  }

  /** An event's whole weight. */
  sum = cached((/** @type {number} */ event) => this.sumOf(event, null), Infinity);

  /**
   * @param {number} event
   * @param {Uint8Array | null} nodes Marks those that count.
   * @returns {Weight}
   */
  sumOf(event, nodes) {
    const { cellNode, eventStart } = this.stacks;
    let [samples, count] = [0, 0];
    for (let cell = eventStart[event]; cell < eventStart[event + 1]; cell++) {
      if (nodes && !nodes[cellNode[cell]]) continue;
      samples += this.cells.samples[cell];
      count += this.cells.count[cell];
    }
    return { samples, count };
  }

  /** An event's weight in all the nodes before each. A node's total is its end's less its own. */
  before = cached((/** @type {number} */ event) => {
    const { cellNode, eventStart, nodeSite } = this.stacks;
    const { samples, count } = weightList(nodeSite.length + 1);
    for (let cell = eventStart[event]; cell < eventStart[event + 1]; cell++) {
      samples[cellNode[cell] + 1] = this.cells.samples[cell];
      count[cellNode[cell] + 1] = this.cells.count[cell];
    }
    for (let node = 1; node < samples.length; node++) {
      samples[node] += samples[node - 1];
      count[node] += count[node - 1];
    }
    return { samples, count };
  }, 2);
}

/**
 * @param {WeightList} list
 * @param {number} index
 * @returns {Weight}
 */
export function weightAt(list, index) {
  return { samples: list.samples[index] ?? 0, count: list.count[index] ?? 0 };
}

/** @file The samples that pass the filters. Every view's figures are sums of these. */

import { cached } from "#page/model/memo.js";
import { weightList } from "#page/source/numbers.js";

/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Ranges, Weight, WeightList } from "#page/source/answers.js" */

/** One event's weight under any node, from running sums over the leaves. */
export class Totals {
  /**
   * @param {Stacks} stacks
   * @param {WeightList} cells
   * @param {number} event
   */
  constructor({ cellLeaf, eventStart, leafNode, leavesBefore, nodeEnd }, cells, event) {
    const { samples, count } = weightList(leafNode.length + 1);
    for (let cell = eventStart[event]; cell < eventStart[event + 1]; cell++) {
      samples[cellLeaf[cell] + 1] = cells.samples[cell];
      count[cellLeaf[cell] + 1] = cells.count[cell];
    }
    for (let leaf = 1; leaf < samples.length; leaf++) {
      samples[leaf] += samples[leaf - 1];
      count[leaf] += count[leaf - 1];
    }
    /** These two have the weight of all the leaves before each. */
    this.samples = samples;
    this.count = count;
    this.leavesBefore = leavesBefore;
    this.nodeEnd = nodeEnd;
  }

  /** @param {number} node */
  samplesUnder(node) {
    return this.samples[this.leavesBefore[this.nodeEnd[node]]] - this.samples[this.leavesBefore[node]];
  }

  /** @param {number} node */
  countUnder(node) {
    return this.count[this.leavesBefore[this.nodeEnd[node]]] - this.count[this.leavesBefore[node]];
  }
}

export class Weights {
  /**
   * @param {Stacks} stacks
   * @param {WeightList} cells
   * @param {WeightList | null} tracks Absent without filters.
   * @param {Ranges | null} ranges Absent without a filter on time.
   */
  constructor(stacks, cells, tracks, ranges) {
    this.stacks = stacks;
    this.cells = cells;
    this.tracks = tracks;
    this.ranges = ranges;
  }

  /** An event's whole weight. */
  sum = cached((/** @type {number} */ event) => this.sumOf(event, null), Infinity);

  totals = cached((/** @type {number} */ event) => new Totals(this.stacks, this.cells, event), 4);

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
}

/**
 * The positions of the heaviest that have samples, without sorting all.
 * @param {WeightList} list
 * @param {number} most
 */
export function heaviest({ samples, count }, most) {
  /** @type {number[]} */
  const best = [];
  for (let index = 0; index < count.length; index++) {
    if (samples[index] === 0 || (best.length === most && count[index] <= count[best[most - 1]])) continue;
    best.splice(best.findLastIndex((other) => count[other] >= count[index]) + 1, 0, index);
    best.splice(most);
  }
  return best;
}

/**
 * @param {WeightList} list
 * @param {number} index
 * @returns {Weight}
 */
export function weightAt(list, index) {
  return { samples: list.samples[index] ?? 0, count: list.count[index] ?? 0 };
}

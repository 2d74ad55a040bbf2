/**
 * @file Every sampled stack, as one tree in flat arrays.
 *
 * A site is one function's part in one address. A node is a site under one chain of callers, and
 * all that it calls lies between it and its end. A cell is a node's samples of one event.
 */

import { Reader } from "#page/source/numbers.js";

/** @import { Names } from "#page/source/answers.js" */

export class Stacks {
  /**
   * @param {Names} names
   * @param {Uint8Array} bytes As `src/stacks.rs` writes them.
   * @param {number} eventCount
   */
  constructor(names, bytes, eventCount) {
    const reader = new Reader(bytes);
    /** Stands for the unknown callers of stacks that were cut short. It has the last site. */
    this.truncated = names.functions.length;
    this.functions = [...names.functions, names.truncated];
    this.functionModule = Int32Array.from([...names.functionModules, -1]);
    this.modules = names.modules;
    this.files = names.files;
    this.kinds = names.kinds;

    const sites = reader.take();
    this.siteFunction = new Int32Array(sites + 1).fill(this.truncated);
    this.siteKind = new Int8Array(sites + 1).fill(-1);
    this.siteIsInlined = new Uint8Array(sites + 1);
    this.siteFile = new Int32Array(sites + 1).fill(-1);
    this.siteLine = new Uint32Array(sites + 1);
    for (let site = 0; site < sites; site++) {
      this.siteFunction[site] = reader.take();
      const kind = reader.take();
      this.siteKind[site] = kind >> 1;
      this.siteIsInlined[site] = kind & 1;
      this.siteFile[site] = reader.take() - 1;
      this.siteLine[site] = reader.take();
    }

    const nodes = reader.take();
    this.nodeSite = new Int32Array(nodes);
    this.nodeParent = new Int32Array(nodes);
    this.nodeEnd = new Int32Array(nodes).fill(nodes);
    for (let node = 0; node < nodes; node++) {
      this.nodeSite[node] = reader.take();
      let parent = node - 1;
      for (let returns = reader.take(); returns > 0; returns--) {
        this.nodeEnd[parent] = node;
        parent = this.nodeParent[parent];
      }
      this.nodeParent[node] = parent;
    }

    /** Where each event's cells begin, and then where the last one's end. */
    this.eventStart = [0];
    for (let event = 0; event < eventCount; event++) this.eventStart.push(this.eventStart[event] + reader.take());
    this.cellNode = reader.fill(new Int32Array(this.eventStart[eventCount]));
    this.cellWeights = reader.takeWeights(this.cellNode.length);
  }

  /** @param {number} id A function's. */
  moduleName(id) {
    return this.modules[this.functionModule[id]]?.name ?? "";
  }

  /**
   * Marks the nodes that have a wanted function in their stack.
   * @param {(id: number) => boolean} isWanted
   */
  nodesUnder(isWanted) {
    const { nodeSite, nodeEnd } = this;
    const wanted = Uint8Array.from(this.functions, (_, id) => +isWanted(id));
    const isWantedSite = this.siteFunction.map((id) => wanted[id]);
    const marks = new Uint8Array(nodeSite.length);
    for (let node = 0; node < marks.length; ) {
      if (isWantedSite[nodeSite[node]]) marks.fill(1, node, (node = nodeEnd[node]));
      else node++;
    }
    return marks;
  }
}

/**
 * @file Every sampled stack, as one tree in flat arrays.
 *
 * A site is one function's part in one address. A node is a site under one chain of callers, and
 * all that it calls lies between it and its end. A cell is a node's samples of one event, and a
 * leaf is a node that has cells.
 */

import { Labels } from "#page/model/labels.js";
import { cached } from "#page/model/memo.js";
import { Reader } from "#page/source/numbers.js";

/** @import { Names } from "#page/source/answers.js" */

/**
 * Each node's site, parent and end.
 * @param {Reader} reader
 */
function readNodes(reader) {
  const count = reader.take();
  const [sites, parents, ends] = [new Int32Array(count), new Int32Array(count), new Int32Array(count).fill(count)];
  for (let node = 0; node < count; node++) {
    sites[node] = reader.take();
    let parent = node - 1;
    for (let returns = reader.take(); returns > 0; returns--) {
      ends[parent] = node;
      parent = parents[parent];
    }
    parents[node] = parent;
  }
  return { sites, parents, ends };
}

/**
 * How many leaves come before each node, each leaf's node, and each cell's leaf.
 * @param {Int32Array} cellNode
 * @param {number} nodes
 */
function numberLeaves(cellNode, nodes) {
  const before = new Int32Array(nodes + 1);
  for (let cell = 0; cell < cellNode.length; cell++) before[cellNode[cell] + 1] = 1;
  for (let node = 1; node <= nodes; node++) before[node] += before[node - 1];
  const [leafNode, cellLeaf] = [new Int32Array(before[nodes]), new Int32Array(cellNode.length)];
  for (let cell = 0; cell < cellNode.length; cell++) leafNode[(cellLeaf[cell] = before[cellNode[cell]])] = cellNode[cell];
  return { before, leafNode, cellLeaf };
}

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
    this.labels = new Labels(this.functions);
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

    const nodes = readNodes(reader);
    this.nodeSite = nodes.sites;
    this.nodeParent = nodes.parents;
    this.nodeEnd = nodes.ends;

    /** Where each event's cells begin, and then where the last one's end. */
    this.eventStart = [0];
    for (let event = 0; event < eventCount; event++) this.eventStart.push(this.eventStart[event] + reader.take());
    this.cellNode = reader.fill(new Int32Array(this.eventStart[eventCount]));
    this.cellWeights = reader.takeWeights(this.cellNode.length);

    const leaves = numberLeaves(this.cellNode, this.nodeSite.length);
    this.leavesBefore = leaves.before;
    this.leafNode = leaves.leafNode;
    this.cellLeaf = leaves.cellLeaf;
  }

  /** @param {number} id A function's. */
  moduleName(id) {
    return this.modules[this.functionModule[id]]?.name ?? "";
  }

  /** @param {number} site Its path and its line, or nothing. */
  lineOf(site) {
    return this.siteFile[site] < 0 ? "" : `${this.files[this.siteFile[site]]}:${this.siteLine[site]}`;
  }

  /**
   * The nodes of the marked sites, less those that lie under another of them.
   * @param {Uint8Array} sites
   */
  outermost(sites) {
    const { nodeSite, nodeEnd } = this;
    const nodes = [];
    for (let node = 0; node < nodeSite.length; node++) {
      if (!sites[nodeSite[node]]) continue;
      nodes.push(node);
      node = nodeEnd[node] - 1;
    }
    return nodes;
  }

  /** A function's outermost nodes. */
  callsOf = cached((/** @type {number} */ id) => this.outermost(this.siteIsInlined.map((_, site) => +(this.siteFunction[site] === id))), 20);

  /** @param {number[]} nodes Marks these, and all that they call. */
  nodesUnder(nodes) {
    const marks = new Uint8Array(this.nodeSite.length);
    for (const node of nodes) marks.fill(1, node, this.nodeEnd[node]);
    return marks;
  }
}

/**
 * @file Call trees by function, downwards or upwards. A branch's children are found when they are
 * first wanted, so the cost follows what is on the screen.
 */

/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Weights } from "#page/model/weights.js" */

export class Branch {
  samples = 0;
  count = 0;
  /** The heaviest of its sites, for its colour. */
  site = -1;
  heaviest = -1;
  /** @type {number[]} The nodes that it merges. */
  nodes = [];
  /** @type {number[]} Upwards, the samples and the count that came by way of each node. */
  shares = [];
  /** @type {Branch[] | null} */
  children = null;

  /**
   * @param {number} id A function's, or -1 for all samples.
   * @param {Branch | null} parent
   */
  constructor(id, parent) {
    this.id = id;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** The functions from below the root down to this one. */
  path() {
    const ids = [];
    for (let at = /** @type {Branch} */ (this); at.parent; at = at.parent) ids.push(at.id);
    return ids.reverse();
  }
}

export class Tree {
  isUpward = false;

  /** @param {Branch} root */
  constructor(root) {
    this.root = root;
  }

  /**
   * Heaviest first.
   * @param {Branch} branch
   */
  children(branch) {
    return branch.children ?? [];
  }

  /**
   * As far along the path as there are samples.
   * @param {number[]} path
   */
  follow(path) {
    let at = this.root;
    for (const id of path) {
      const next = this.children(at).find((child) => child.id === id);
      if (!next) break;
      at = next;
    }
    return at;
  }
}

export class Outline extends Tree {
  /**
   * @param {Weights} weights
   * @param {number} event
   * @param {number} from A function, or -1 to start from the roots or, upwards, the leaves.
   * @param {boolean} isUpward
   * @param {boolean} showsInlined
   * @param {boolean} showsRecursion Otherwise a function that calls itself stays one branch.
   */
  constructor(weights, event, from, isUpward, showsInlined, showsRecursion) {
    super(new Branch(from, null));
    /** @type {Stacks} */
    this.stacks = weights.stacks;
    this.totals = weights.totals(event);
    this.isUpward = isUpward;
    this.showsInlined = showsInlined;
    this.showsRecursion = showsRecursion;
    if (from < 0) {
      Object.assign(this.root, weights.sum(event)).nodes.push(-1);
      return;
    }
    for (const node of this.stacks.callsOf(from)) this.#add(this.root, node, this.totals.samplesUnder(node), this.totals.countUnder(node));
  }

  /** @param {Branch} branch */
  children(branch) {
    if (branch.children) return branch.children;
    /** @type {Map<number, Branch>} */
    const found = new Map();
    if (!this.isUpward) this.#findCallees(branch, found);
    else if (branch.id < 0) this.#findLeaves(branch, found);
    else this.#findCallers(branch, found);
    const { functions } = this.stacks;
    branch.children = [...found.values()].sort((a, b) => b.count - a.count || (functions[a.id] < functions[b.id] ? -1 : 1));
    return branch.children;
  }

  /**
   * What is left of a branch after its children.
   * @param {Branch} branch
   */
  own(branch) {
    let { samples, count } = branch;
    for (const child of this.children(branch)) [samples, count] = [samples - child.samples, count - child.count];
    return { samples, count };
  }

  /**
   * The branch that has a function's heaviest call, in a tree of all samples.
   * @param {number} id
   */
  find(id) {
    if (id < 0) return null;
    const { totals, stacks: { leafNode, leavesBefore, nodeEnd } } = this;
    const calls = this.stacks.callsOf(id).filter((node) => !this.#isPassedOver(node, -1));
    if (calls.length === 0) return null;
    const call = calls.reduce((best, node) => (totals.countUnder(node) > totals.countUnder(best) ? node : best));
    let found = this.follow(this.isUpward ? [id] : this.#functionsAbove(call, 0).reverse());
    if (this.isUpward && found.id !== id) {
      // Without samples of its own, it is among the callers of its heaviest leaf.
      const own = (/** @type {number} */ leaf) => totals.count[leaf + 1] - totals.count[leaf];
      let best = leavesBefore[call];
      for (let leaf = best; leaf < leavesBefore[nodeEnd[call]]; leaf++) if (own(leaf) > own(best)) best = leaf;
      found = this.follow(this.#functionsAbove(leafNode[best], call));
    }
    return found.id === id ? found : null;
  }

  /**
   * The branches' functions from one node up to another.
   * @param {number} first
   * @param {number} last
   */
  #functionsAbove(first, last) {
    const { nodeSite, nodeParent, siteFunction } = this.stacks;
    /** @type {number[]} */
    const ids = [];
    for (let node = first; node >= last; node = nodeParent[node]) {
      if (!this.#isPassedOver(node, ids.at(-1) ?? -1)) ids.push(siteFunction[nodeSite[node]]);
    }
    return ids;
  }

  /**
   * A branch's count by the kind of its code, such as interpreted, the heaviest first.
   * @param {Branch} branch
   */
  kinds({ nodes, shares }) {
    const { kinds, siteKind, nodeSite } = this.stacks;
    /** @type {Map<string, number>} */
    const counts = new Map();
    nodes.forEach((node, index) => {
      const kind = kinds[siteKind[nodeSite[node]]];
      if (kind) counts.set(kind, (counts.get(kind) ?? 0) + (this.isUpward ? shares[2 * index + 1] : this.totals.countUnder(node)));
    });
    return [...counts].sort((a, b) => b[1] - a[1]);
  }

  /**
   * @param {Branch} branch
   * @param {Map<number, Branch>} found
   */
  #findCallees(branch, found) {
    const { totals, stacks: { nodeEnd } } = this;
    for (const parent of branch.nodes) {
      const last = parent < 0 ? nodeEnd.length : nodeEnd[parent];
      for (let node = parent + 1; node < last; ) {
        const samples = totals.samplesUnder(node);
        if (samples > 0) {
          if (this.#isPassedOver(node, branch.id)) {
            node++;
            continue;
          }
          this.#add(this.#child(branch, found, node), node, samples, totals.countUnder(node));
        }
        node = nodeEnd[node];
      }
    }
  }

  /**
   * @param {Branch} branch
   * @param {Map<number, Branch>} found
   */
  #findLeaves(branch, found) {
    const { samples, count } = this.totals;
    this.stacks.leafNode.forEach((node, leaf) => {
      const own = samples[leaf + 1] - samples[leaf];
      if (own > 0) this.#climb(branch, found, node, own, count[leaf + 1] - count[leaf]);
    });
  }

  /**
   * @param {Branch} branch
   * @param {Map<number, Branch>} found
   */
  #findCallers(branch, found) {
    const { nodes, shares } = branch;
    for (let index = 0; index < nodes.length; index++) {
      this.#climb(branch, found, this.stacks.nodeParent[nodes[index]], shares[2 * index], shares[2 * index + 1]);
    }
  }

  /**
   * @param {Branch} branch
   * @param {Map<number, Branch>} found
   * @param {number} node
   * @param {number} samples
   * @param {number} count
   */
  #climb(branch, found, node, samples, count) {
    while (node >= 0 && this.#isPassedOver(node, branch.id)) node = this.stacks.nodeParent[node];
    if (node >= 0) this.#add(this.#child(branch, found, node), node, samples, count);
  }

  /**
   * @param {number} node
   * @param {number} id The function of the branch that it would be a child of.
   */
  #isPassedOver(node, id) {
    const site = this.stacks.nodeSite[node];
    if (!this.showsInlined && this.stacks.siteIsInlined[site]) return true;
    return !this.showsRecursion && this.stacks.siteFunction[site] === id;
  }

  /**
   * @param {Branch} branch
   * @param {Map<number, Branch>} found
   * @param {number} node
   */
  #child(branch, found, node) {
    const id = this.stacks.siteFunction[this.stacks.nodeSite[node]];
    let child = found.get(id);
    if (!child) found.set(id, (child = new Branch(id, branch)));
    return child;
  }

  /**
   * @param {Branch} branch
   * @param {number} node
   * @param {number} samples
   * @param {number} count
   */
  #add(branch, node, samples, count) {
    if (samples === 0) return;
    const { nodes, shares } = branch;
    branch.samples += samples;
    branch.count += count;
    if (count > branch.heaviest) {
      branch.heaviest = count;
      branch.site = this.stacks.nodeSite[node];
    }
    if (nodes[nodes.length - 1] === node) {
      shares[shares.length - 2] += samples;
      shares[shares.length - 1] += count;
    } else {
      nodes.push(node);
      if (this.isUpward) shares.push(samples, count);
    }
  }
}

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

export class Outline {
  /**
   * @param {Weights} weights
   * @param {number} event
   * @param {number} from A function, or -1 to start from the roots or, upwards, the leaves.
   * @param {boolean} isUpward
   * @param {boolean} showsInlined
   * @param {boolean} showsRecursion Otherwise a function that calls itself stays one branch.
   */
  constructor(weights, event, from, isUpward, showsInlined, showsRecursion) {
    /** @type {Stacks} */
    this.stacks = weights.stacks;
    this.before = weights.before(event);
    this.isUpward = isUpward;
    this.showsInlined = showsInlined;
    this.showsRecursion = showsRecursion;
    this.root = new Branch(from, null);
    if (from < 0) {
      Object.assign(this.root, weights.sum(event)).nodes.push(-1);
      return;
    }
    const { nodeSite, nodeEnd, siteFunction } = this.stacks;
    const { samples, count } = this.before;
    for (let node = 0; node < nodeSite.length; node++) {
      if (siteFunction[nodeSite[node]] !== from) continue;
      const end = nodeEnd[node];
      this.#add(this.root, node, samples[end] - samples[node], count[end] - count[node]);
      node = end - 1;
    }
  }

  /**
   * Heaviest first.
   * @param {Branch} branch
   */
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

  /**
   * @param {Branch} branch
   * @param {Map<number, Branch>} found
   */
  #findCallees(branch, found) {
    const { nodeEnd } = this.stacks;
    const { samples, count } = this.before;
    for (const parent of branch.nodes) {
      const last = parent < 0 ? nodeEnd.length : nodeEnd[parent];
      for (let node = parent + 1; node < last; ) {
        const end = nodeEnd[node];
        if (samples[end] > samples[node]) {
          if (this.#isPassedOver(node, branch)) {
            node++;
            continue;
          }
          this.#add(this.#child(branch, found, node), node, samples[end] - samples[node], count[end] - count[node]);
        }
        node = end;
      }
    }
  }

  /**
   * @param {Branch} branch
   * @param {Map<number, Branch>} found
   */
  #findLeaves(branch, found) {
    const { samples, count } = this.before;
    for (let node = 0; node + 1 < samples.length; node++) {
      const own = samples[node + 1] - samples[node];
      if (own > 0) this.#climb(branch, found, node, own, count[node + 1] - count[node]);
    }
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
    while (node >= 0 && this.#isPassedOver(node, branch)) node = this.stacks.nodeParent[node];
    if (node >= 0) this.#add(this.#child(branch, found, node), node, samples, count);
  }

  /**
   * @param {number} node
   * @param {Branch} branch
   */
  #isPassedOver(node, branch) {
    const site = this.stacks.nodeSite[node];
    if (!this.showsInlined && this.stacks.siteIsInlined[site]) return true;
    return !this.showsRecursion && this.stacks.siteFunction[site] === branch.id;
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

/** @file The stacks of a result and of its baseline in one tree. A branch counts both. */

import { Branch, Tree } from "#page/model/outline.js";

/** @import { ChangedCall } from "#page/source/answers.js" */

/** @param {string} name A number for it that no filter changes, so that a zoom can be kept. */
function idOf(name) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x01000193);
  return hash >>> 0;
}

export class ChangeTree extends Tree {
  /** @type {Map<Branch, ChangedCall>} */
  calls = new Map();

  /** @param {ChangedCall[]} calls The first is above all roots, and each comes after its parent. */
  constructor(calls) {
    super(new Branch(-1, null));
    /** @type {Branch[]} */
    const branches = [];
    for (const call of calls) {
      const parent = branches.at(call.parent);
      const branch = parent ? new Branch(idOf(call.function), parent) : this.root;
      branch.count = call.change.before + call.change.after;
      if (parent) (parent.children ??= []).push(branch);
      branches.push(branch);
      this.calls.set(branch, call);
    }
    const name = (/** @type {Branch} */ branch) => this.calls.get(branch)?.function ?? "";
    for (const { children } of branches) children?.sort((a, b) => b.count - a.count || (name(a) < name(b) ? -1 : 1));
  }

  /**
   * The heaviest first.
   * @param {(call: ChangedCall) => boolean} isWanted
   */
  filter(isWanted) {
    return [...this.calls].flatMap(([branch, call]) => (branch.parent && isWanted(call) ? branch : [])).sort((a, b) => b.count - a.count);
  }
}

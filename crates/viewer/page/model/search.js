/** @file What a search finds, and the ways to it through a call tree. */

import { memo } from "#page/model/memo.js";

/** @import { Branch, Outline } from "#page/model/outline.js" */
/** @import { Stacks } from "#page/model/stacks.js" */

/** @typedef {{functions: boolean[], sites: Uint8Array, nodes: Uint8Array}} Found The nodes are those under the sites too. */

export const matcher = memo((/** @type {string} */ search) => {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return null;
  return (/** @type {string} */ text) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
});

/** @type {(stacks: Stacks, search: string, showsInlined: boolean) => Found | null} */
export const find = memo((stacks, search, showsInlined) => {
  const matches = matcher(search);
  if (!matches) return null;
  const functions = stacks.functions.map((name, id) => matches(`${name} ${stacks.moduleName(id)}`));
  const sites = stacks.siteIsInlined.map((isInlined, site) => +(functions[stacks.siteFunction[site]] && (showsInlined || !isInlined)));
  return { functions, sites, nodes: stacks.nodesUnder(stacks.outermost(sites)) };
});

/**
 * Tests whether a match lies among a branch's children, or theirs.
 * @type {(outline: Outline, found: Found) => (branch: Branch) => boolean}
 */
export const leadsToMatch = memo((outline, found) => {
  const { nodeSite, nodeParent, nodeEnd } = outline.stacks;
  if (outline.isUpward) return ({ nodes }) => nodes.some((node) => found.nodes[nodeParent[node]]);
  const before = new Int32Array(nodeSite.length + 1);
  for (let node = 0; node < nodeSite.length; node++) {
    before[node + 1] = before[node] + (found.sites[nodeSite[node]] && outline.totals.samplesUnder(node) > 0 ? 1 : 0);
  }
  return ({ nodes }) => nodes.some((node) => before[nodeEnd[node]] > before[node + 1]);
});

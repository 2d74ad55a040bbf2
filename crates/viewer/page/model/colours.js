/** @file Which code has which colour, in the timeline and the flame graph alike. */

import { memo } from "#page/model/memo.js";
import { placesBy } from "#page/model/places.js";
import { heaviest } from "#page/model/weights.js";

/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Weights } from "#page/model/weights.js" */

/** The last is for all the rest. */
export const COLOURS = 8;
const REST = COLOURS - 1;
/** Where one module has more, its colour would be the only one. */
const DOMINANT_SHARE = 0.9;

/** @typedef {{by: string, names: string[], ofSite: Uint8Array}} Colours */

/**
 * @param {Weights} whole Without filters, so that colours stay as those change.
 * @param {number} event
 * @param {string} by
 * @param {boolean} showsInlined
 * @returns {Colours}
 */
export function chooseColours(whole, event, by, showsInlined) {
  const { stacks } = whole;
  const { siteFunction, siteKind, siteIsInlined } = stacks;
  const nameOf = (/** @type {number} */ site) =>
    by === "function"
      ? stacks.functions[siteFunction[site]]
      : (stacks.kinds[siteKind[site]] ?? stacks.moduleName(siteFunction[site]));
  const { places, sites } = placesBy(stacks, (site) => (showsInlined || !siteIsInlined[site] ? nameOf(site) : null));
  const own = places.figures(whole).own(event);
  const hottest = heaviest(own, COLOURS);
  if (by !== "function" && by !== "module" && own.count[hottest[0]] > DOMINANT_SHARE * whole.sum(event).count) {
    return chooseColours(whole, event, "function", showsInlined);
  }
  const coloured = hottest.slice(0, REST);
  const ofPlace = new Uint8Array(sites.length).fill(REST);
  coloured.forEach((place, colour) => (ofPlace[place] = colour));
  const ofSite = siteIsInlined.map((_, site) => ofPlace[places.ofSite[site]] ?? REST);
  const names = coloured.map((place) => nameOf(sites[place]));
  if (hottest.length > REST) names.push("others");
  return { by: by === "function" ? by : "module", names, ofSite };
}

/**
 * Each cell's group in a question about the timeline. What is not stressed has a second set of colours.
 * @type {(stacks: Stacks, showsInlined: boolean, colours: Colours, event: number, kept: Uint8Array, stressed: Uint8Array | null) => Uint8Array}
 */
export const coloursOfCells = memo((stacks, showsInlined, { ofSite }, event, kept, stressed) => {
  const { cellNode, nodeSite, nodeParent, siteIsInlined, eventStart } = stacks;
  const groups = new Uint8Array(eventStart[event + 1]);
  for (let cell = eventStart[event]; cell < groups.length; cell++) {
    if (kept.length > 0 && !kept[cell]) continue;
    let node = cellNode[cell];
    const isFaint = stressed && !stressed[node];
    while (!showsInlined && siteIsInlined[nodeSite[node]]) node = nodeParent[node];
    groups[cell] = 1 + ofSite[nodeSite[node]] + (isFaint ? COLOURS : 0);
  }
  return groups;
});

/** The theme's colours, for a canvas. */
export function palette() {
  const style = getComputedStyle(document.documentElement);
  const read = (/** @type {string} */ name) => style.getPropertyValue(`--${name}`);
  const series = (/** @type {string} */ name) => Array.from({ length: COLOURS }, (_, index) => read(`${name}${index}`));
  return { strong: series("strong"), soft: series("soft"), read };
}

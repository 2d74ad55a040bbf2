/** @file Ties a listing's lines and instructions to the sites whose samples they have. */

import { Places, placesBy } from "#page/model/places.js";

/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Listing } from "#page/source/answers.js" */

/**
 * A line, an instruction or a file's name.
 * @typedef {object} Row
 * @property {number} place In its `Places`, or -1.
 * @property {string} label A line's number, or an address.
 * @property {string} text
 * @property {string} line The file and the number, by which lines and instructions are paired.
 * @property {string} [origin] An instruction's innermost line.
 * @property {string} [style]
 */

/** @typedef {{rows: Row[], places: Places}} Pane */

/**
 * @param {Stacks} stacks
 * @param {number} id
 * @param {Listing} listing
 * @returns {{lines: Pane, instructions: Pane, whole: Places}}
 */
export function rowsOfListing(stacks, id, listing) {
  const { siteFunction } = stacks;
  const byLine = placesBy(stacks, (site) => (siteFunction[site] === id ? stacks.lineOf(site) : null));
  /** @type {Row[]} */
  const lines = listing.files.flatMap(({ path, lines }) => [
    { place: -1, label: "", text: path, line: "", style: "file" },
    ...lines.map(([number, text], index) => ({
      place: byLine.ids.get(`${path}:${number}`) ?? -1,
      label: String(number),
      text: text ?? "",
      line: `${path}:${number}`,
      style: index > 0 && lines[index - 1][0] + 1 < number ? "gap" : "",
    })),
  ]);

  const ofSite = new Int32Array(siteFunction.length).fill(-1);
  const instructions = listing.instructions.map(({ address, text, line, followsGap, sites }, place) => {
    for (const site of sites) ofSite[site] = place;
    const origin = line?.join(":") ?? "";
    const style = place > 0 && followsGap ? "gap" : "";
    return { place, label: address, text: text ?? "", line: sites.length ? stacks.lineOf(sites[0]) : origin, origin, style };
  });
  return {
    lines: { rows: lines, places: byLine.places },
    instructions: { rows: instructions, places: new Places(stacks, ofSite, instructions.length) },
    whole: new Places(stacks, siteFunction.map((other) => (other === id ? 0 : -1)), 1),
  };
}

/** @file Asks `pitot view`. */

import { cached } from "#page/model/memo.js";
import { Reader, encode, groupCount } from "#page/source/numbers.js";

/** @import { Scope, Selection, Source } from "#page/source/answers.js" */

/**
 * @param {string} question
 * @param {BodyInit} [body]
 */
async function ask(question, body) {
  const response = await fetch(`answer/${question}${location.search}`, { method: "POST", body }).catch(() => {
    throw new Error("pitot view does not answer. If it has ended, start it again and open its new URL.");
  });
  if (!response.ok) throw new Error(`pitot view refused: ${await response.text()}`);
  return response;
}

/**
 * @param {string} question
 * @param {Selection} selection
 */
async function askAbout(question, { ranges, tracks, cells }, bins = 0) {
  const response = await ask(question, encode([ranges.length, ...ranges.flat(), tracks, cells, bins]));
  return new Reader(new Uint8Array(await response.arrayBuffer()));
}

/** @implements {Source} */
export class ServerSource {
  isFile = false;
  json = cached(async (/** @type {string} */ name) => (await ask(name)).json());
  listing = cached(async (/** @type {number} */ id) => (await ask("listing", String(id))).json());
  #ranges = cached(async (/** @type {string} */ scope) => (await ask("ranges", scope)).json());
  #compare = cached(async (/** @type {string} */ scope) => (await ask("comparison", scope)).json());

  /** @param {string} name */
  async bytes(name) {
    return new Uint8Array(await (await ask(name)).arrayBuffer());
  }

  /**
   * @param {Selection} selection
   * @param {number} cellCount
   */
  async weigh(selection, cellCount) {
    const [reader, { tracks }] = await Promise.all([askAbout("weights", selection), this.json("threads")]);
    return { tracks: reader.takeWeights(tracks.length), cells: reader.takeWeights(cellCount) };
  }

  /**
   * @param {Selection} selection
   * @param {number} bins
   */
  async timeline(selection, bins) {
    const reader = await askAbout("timeline", selection, bins);
    return reader.fill(new Float64Array(groupCount(selection.tracks) * bins * groupCount(selection.cells)));
  }

  /** @param {Scope} scope */
  ranges(scope) {
    return this.#ranges(JSON.stringify(scope));
  }

  /**
   * @param {Scope} scope
   * @param {number} event
   * @param {string} kind
   */
  compare(scope, event, kind) {
    return this.#compare(JSON.stringify({ ...scope, event, kind }));
  }
}

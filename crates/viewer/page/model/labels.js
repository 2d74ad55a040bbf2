/** @file Shortens functions' names only so far that they stay distinct. */

import { cached } from "#page/model/memo.js";
import { splitName } from "#page/parts/format.js";

const MAX_CACHED = 5000;
const CONST = " const";
const [OPENERS, CLOSERS, SEPARATORS] = ["<(", ">)", ":."].map((both) => [both.charCodeAt(0), both.charCodeAt(1)]);

/** @param {string} text A part that `splitName` gave, which loses the brackets that it emptied. */
export function withoutBrackets(text) {
  return text.replace(/(?:::)?<…>|(?<!operator)\(…?\)( const)?/g, "");
}

/**
 * A hash of a name's last part outside brackets. Names that are alike have the
 * same, and it costs far less than `splitName`.
 * @param {string} name
 */
function stemOf(name) {
  // Their brackets need not pair up.
  if (name.includes("operator")) return 0;
  let [depth, hash] = [0, 0];
  for (let at = name.length - (name.endsWith(CONST) ? CONST.length : 0) - 1; at >= 0; at--) {
    const code = name.charCodeAt(at);
    if (code === CLOSERS[0] || code === CLOSERS[1]) depth++;
    else if (code === OPENERS[0] || code === OPENERS[1]) depth--;
    else if (depth > 0) continue;
    else if (code !== SEPARATORS[0] && code !== SEPARATORS[1]) hash = (Math.imul(hash, 31) + code) | 0;
    else if (hash !== 0) break;
  }
  return hash;
}

/** @param {string} name */
function partsOf(name) {
  const [scope, own] = splitName(name);
  return { name, scope: withoutBrackets(scope), own: withoutBrackets(own) };
}

/**
 * The first word in which a name differs from each of the others.
 * @param {string} name
 * @param {string[]} others
 */
function differences(name, others) {
  const wordsOf = (/** @type {string} */ text) => text.match(/\w+|[*&]/g) ?? [];
  const words = wordsOf(name);
  const firsts = new Set(others.map(wordsOf).map((other) => words.findIndex((word, at) => word !== other[at])));
  return words.filter((_, at) => firsts.has(at));
}

export class Labels {
  #partsByStem;

  /** @param {string[]} names */
  constructor(names) {
    const stems = names.map(stemOf);
    this.#partsByStem = cached((/** @type {number} */ stem) => {
      const alike = [];
      for (let at = -1; (at = stems.indexOf(stem, at + 1)) >= 0; ) alike.push(partsOf(names[at]));
      return alike;
    }, MAX_CACHED);
  }

  /**
   * A scope that may be left out, and the rest, which no other function has.
   * @type {(name: string) => [scope: string, own: string]}
   */
  of = cached((name) => {
    const [[scope, own], bare] = [splitName(name), partsOf(name)];
    const alike = this.#partsByStem(stemOf(name)).filter((other) => other.own === bare.own && other.name !== name);
    const [twins, others] = [true, false].map((isTwin) => alike.filter((other) => (other.scope === bare.scope) === isTwin));
    const starts = Array.from(scope.matchAll(/::|\./g), (found) => found.index + found[0].length);
    const isEnough = (/** @type {number} */ start) => {
      const kept = withoutBrackets(scope.slice(start));
      return kept.split("<").length === kept.split(">").length && !others.some((other) => other.scope.endsWith(kept));
    };
    const cut = [scope.length, ...starts.reverse()].find(isEnough) ?? 0;
    const words = differences(name, twins.map((twin) => twin.name));
    return [scope.slice(0, cut), scope.slice(cut) + own + (words.length > 0 ? ` ‹${words.join(" ")}›` : "")];
  }, MAX_CACHED);
}

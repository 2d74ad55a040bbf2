/** @file Unsigned numbers in LEB128, as `src/numbers.rs` has them. */

/** @import { WeightList } from "#page/source/answers.js" */

/**
 * @param {number} length
 * @returns {WeightList}
 */
export function weightList(length) {
  return { samples: new Float64Array(length), count: new Float64Array(length) };
}

export class Reader {
  at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  take() {
    let byte = this.bytes[this.at++];
    let number = byte & 0x7f;
    // Up to 28 bits it stays a small integer, which is several times as fast.
    for (let shift = 7; byte >= 0x80 && shift < 28; shift += 7) number |= ((byte = this.bytes[this.at++]) & 0x7f) << shift;
    for (let scale = 2 ** 28; byte >= 0x80; scale *= 0x80) {
      byte = this.bytes[this.at++];
      number += (byte & 0x7f) * scale;
    }
    return number;
  }

  /**
   * @template {Float64Array | Int32Array} T
   * @param {T} list
   */
  fill(list) {
    for (let index = 0; index < list.length; index++) list[index] = this.take();
    return list;
  }

  /** @param {number} length */
  takeWeights(length) {
    const list = weightList(length);
    for (let index = 0; index < length; index++) {
      if ((list.samples[index] = this.take()) > 0) list.count[index] = this.take();
    }
    return list;
  }
}

/** @param {(number | Uint8Array)[]} items Bytes are written after their length. */
export function encode(items) {
  /** @param {number} number */
  const digits = (number) => {
    const all = [];
    for (; number >= 0x80; number = Math.floor(number / 0x80)) all.push((number % 0x80) | 0x80);
    return Uint8Array.of(...all, number);
  };
  const parts = items.flatMap((item) => (typeof item === "number" ? [digits(item)] : [digits(item.length), item]));
  const bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  parts.reduce((at, part) => (bytes.set(part, at), at + part.length), 0);
  return bytes;
}

/** @param {Uint8Array} groups As in a selection. */
export function groupCount(groups) {
  let most = 1;
  for (let index = 0; index < groups.length; index++) if (groups[index] > most) most = groups[index];
  return most;
}

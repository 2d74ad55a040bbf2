/** @file Saves doing again what a change of state has not touched. */

/**
 * Remembers the latest result. Arguments are compared by identity.
 * @template {unknown[]} A
 * @template R
 * @param {(...all: A) => R} compute
 * @returns {(...all: A) => R}
 */
export function memo(compute) {
  /** @type {{all: A, result: R} | undefined} */
  let latest;
  return (...all) => {
    if (!latest?.all.every((known, index) => known === all[index])) latest = { all, result: compute(...all) };
    return /** @type {{result: R}} */ (latest).result;
  };
}

/**
 * Remembers the `most` latest results, but not a promise that has failed.
 * @template K, R
 * @param {(key: K) => R} compute
 * @returns {(key: K) => R}
 */
export function cached(compute, most = 200) {
  /** @type {Map<K, R>} */
  const known = new Map();
  return (key) => {
    if (!known.has(key)) {
      const result = compute(key);
      if (result instanceof Promise) result.catch(() => known.delete(key));
      if (known.size >= most) known.delete(/** @type {K} */ (known.keys().next().value));
      known.set(key, result);
    }
    return /** @type {R} */ (known.get(key));
  };
}

/**
 * @file A metric of any row of any selection, with its 95 % interval. The formula comes compiled.
 * The arithmetic is that of `Evaluator::estimate` in pitot-metrics, and is tested against it.
 */

/** @import { Estimate, EventInfo, Metric, Step, Weight } from "#page/source/answers.js" */

const Z = 1.959964;
const MIN_SAMPLES = 20;
const NOTICEABLE = 0.1;

/** @type {Record<string, (a: number, b: number) => number | boolean>} */
const OPERATORS = {
  Or: (a, b) => a !== 0 || b !== 0,
  Xor: (a, b) => (a !== 0) !== (b !== 0),
  And: (a, b) => a !== 0 && b !== 0,
  Less: (a, b) => a < b,
  AtMost: (a, b) => a <= b,
  Greater: (a, b) => a > b,
  AtLeast: (a, b) => a >= b,
  Equal: (a, b) => a === b,
  Unequal: (a, b) => a !== b,
  Add: (a, b) => a + b,
  Subtract: (a, b) => a - b,
  Multiply: (a, b) => a * b,
  Divide: (a, b) => a / b,
  Remainder: (a, b) => a % b,
  Min: Math.min,
  Max: Math.max,
};

/**
 * NaN where it has no value.
 * @param {Metric} metric
 * @param {number[]} counts
 */
function compute({ evaluator, seconds }, counts) {
  /** @type {number[]} */
  const values = [];
  const run = (/** @type {Step} */ step) => {
    if (step === "Seconds") return seconds;
    if ("Number" in step) return step.Number;
    if ("Input" in step) return counts[step.Input];
    if ("If" in step) return isNaN(values[step.If[0]]) ? NaN : values[step.If[values[step.If[0]] ? 1 : 2]];
    const [operator, [a, b]] = step.Binary;
    return isNaN(values[a]) || isNaN(values[b]) ? NaN : Number(OPERATORS[operator](values[a], values[b]));
  };
  for (const step of evaluator.steps) {
    const value = run(step);
    values.push(Number.isFinite(value) ? value : NaN);
  }
  return values[values.length - 1];
}

/**
 * The score interval of a sampled count.
 * @param {EventInfo} event
 * @param {Weight} weight
 * @returns {Estimate}
 */
function sampled(event, { samples, count }) {
  const exact = { value: count, low: count, high: count, isRough: false };
  if (event.counted === 0 && samples === 0) return exact;
  const draws = Math.ceil(samples / event.dispersion);
  const meanPeriod = event.samples > 0 ? event.count / event.samples : (event.counted ?? NaN);
  const period = draws > 0 ? count / draws : meanPeriod;
  if (!Number.isFinite(period) || period < 1) return { ...exact, isRough: true };
  const spread = Z * Z * (1 - 1 / period);
  const [centre, reach] = [draws + spread / 2, Math.sqrt(spread * (draws + spread / 4))];
  return {
    value: count,
    low: Math.min(Math.max((centre - reach) * period, 0), count),
    high: Math.max((centre + reach) * period, count),
    isRough: draws < MIN_SAMPLES && spread > 0,
  };
}

/**
 * A formula that ends in `max(…, 0)` or `min(…, 100)` has no interval beyond that.
 * @param {Step[]} steps
 * @param {Estimate} estimate
 */
function capped(steps, estimate) {
  const last = steps[steps.length - 1];
  const [operator, operands] = last !== "Seconds" && "Binary" in last ? last.Binary : ["", []];
  for (const cap of operands.map((at) => steps[at])) {
    if (cap === "Seconds" || !("Number" in cap)) continue;
    if (operator === "Max") estimate.low = Math.max(estimate.low, cap.Number);
    if (operator === "Min") estimate.high = Math.min(estimate.high, cap.Number);
  }
  return Number.isFinite(estimate.low + estimate.high) ? estimate : null;
}

/**
 * @param {Metric} metric
 * @param {EventInfo[]} events
 * @param {(event: number) => Weight} weightOf
 * @returns {Estimate | null}
 */
export function estimate(metric, events, weightOf) {
  const { inputs: used, steps, is_proportional: isProportional } = metric.evaluator;
  const weights = used.map(weightOf);
  if (!metric.hasRows || weights.every((weight) => weight.samples === 0)) return null;
  const inputs = used.map((event, index) => sampled(events[event], weights[index]));
  const counts = inputs.map((input) => input.value);
  const value = compute(metric, counts);
  if (isNaN(value)) return null;
  const byFactors = isProportional && value > 0;
  const distance = (/** @type {number} */ other) => (byFactors ? Math.log(other / value) : other - value);
  let [below, above, isRough] = [0, 0, false];
  inputs.forEach((input, moved) => {
    const ends = [input.low, input.high].map((end) => compute(metric, counts.with(moved, end)));
    const known = ends.filter((end) => !isNaN(end));
    const [least, most] = [Math.min(value, ...known), Math.max(value, ...known)];
    const matters = input.low === input.high || most - least >= NOTICEABLE * Math.abs(value);
    isRough ||= known.length < ends.length || (input.isRough && matters);
    below += distance(least) ** 2;
    above += distance(most) ** 2;
  });
  [below, above] = [Math.sqrt(below), Math.sqrt(above)];
  const [low, high] = byFactors ? [value / Math.exp(below), value * Math.exp(above)] : [value - below, value + above];
  return capped(steps, { value, low, high, isRough });
}

/**
 * A rate is of the whole run's time, and says nothing of a selection.
 * @param {Metric} metric
 */
export function usesDuration(metric) {
  return metric.evaluator.steps.includes("Seconds");
}

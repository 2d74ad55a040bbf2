/** @file The cells and columns that the lists share. */

import { estimate } from "#page/model/metrics.js";
import { weightAt } from "#page/model/weights.js";
import { el } from "#page/parts/dom.js";
import * as format from "#page/parts/format.js";

/** @import { Branch, Outline } from "#page/model/outline.js" */
/** @import { Figures } from "#page/model/places.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Column } from "#page/parts/grid.js" */
/** @import { Estimate, EventInfo, Metric, Weight } from "#page/source/answers.js" */

export const BAR_WIDTH = 128;

/**
 * @param {Stacks} stacks
 * @param {string} name
 */
export function functionName(stacks, name) {
  const [scope, own] = stacks.labels.of(name);
  return el("span", { class: "name", title: name }, scope && el("span", { class: "scope" }, scope), el("span", {}, own));
}

/**
 * @param {Weight} weight
 * @param {EventInfo} event
 */
export function describeWeight({ samples, count }, event) {
  return `${format.amount(count, event)}, ${format.plural(samples, "sample")}`;
}

/**
 * Such as how far Java's code was compiled. Empty for a program's or a library's native code.
 * @param {Outline} outline
 * @param {Branch} branch
 */
export function describeKinds(outline, branch) {
  const kinds = outline.kinds(branch);
  return kinds.map(([kind, count]) => (kinds.length > 1 ? `${kind} ${format.percent(count, branch.count)}` : kind)).join("; ");
}

/**
 * A share with a bar behind it, and the count or the samples.
 * @param {Scene} scene
 * @param {Weight} weight
 * @param {Weight} whole
 */
export function bar(scene, weight, whole = scene.sum, kind = "own", eventId = scene.event) {
  if (weight.samples === 0) return null;
  const event = scene.events[eventId];
  const amount = scene.state.show === "samples" ? format.grouped(weight.samples) : format.count(weight.count, event);
  return el(
    "span",
    { class: `bar ${kind}`, "--share": weight.count / whole.count || 0, title: describeWeight(weight, event) },
    el("span", { class: "dim" }, amount),
    el("span", {}, format.percent(weight.count, whole.count)),
  );
}

/**
 * @param {Metric} metric
 * @param {Estimate | null} found
 */
export function metricValue({ unit, advice }, found) {
  if (!found) return null;
  const isHigh = advice && !found.isRough && found.low > advice.above;
  const title = `95% interval: ${format.interval(found)}${isHigh ? `\n${advice.text}` : ""}`;
  const text = `${found.isRough ? "~" : ""}${format.ratio(found.value)}${unit === "%" ? unit : ""}`;
  return el("span", { class: found.isRough ? "dim" : isHigh && "high", title }, text);
}

/**
 * The chosen event's own and total figures.
 * @template T
 * @param {Scene} scene
 * @param {Figures} figures
 * @param {(row: T) => number} placeOf
 * @returns {Column<T>[]}
 */
export function leadColumns(scene, figures, placeOf, whole = scene.sum) {
  const name = scene.events[scene.event]?.name;
  /** @type {(key: string, title: string, hint: string, kind: keyof Figures) => Column<T>} */
  const column = (key, title, hint, kind) => {
    const list = figures[kind](scene.event);
    const cell = (/** @type {T} */ row) => bar(scene, weightAt(list, placeOf(row)), whole, kind);
    return { key, title, hint, width: BAR_WIDTH, isPinned: true, cell, order: () => (row) => list.count[placeOf(row)] };
  };
  return [
    column("self", "Self", `${name} in the row's own code`, "own"),
    column("total", "Total", `${name} in the row and all that it calls`, "total"),
  ];
}

/**
 * A column for each metric and each other event.
 * @template T
 * @param {Scene} scene
 * @param {Figures} figures
 * @param {(row: T) => number} placeOf
 * @returns {Column<T>[]}
 */
export function furtherColumns(scene, figures, placeOf, wholeOf = scene.weights.sum) {
  const { events, state } = scene;
  const listOf = state.totals ? figures.total : figures.own;
  /** @type {Column<T>[]} */
  const columns = scene.metrics.map((metric) => {
    const of = (/** @type {T} */ row) => estimate(metric, events, (event) => weightAt(listOf(event), placeOf(row)));
    return {
      key: `metric:${metric.name}`,
      title: metric.name,
      hint: `${metric.description}\n${metric.formula}${metric.unit && `, in ${metric.unit}`}`,
      width: 92,
      cell: (row) => metricValue(metric, of(row)),
      // Those from too few samples come after the sound ones, and still in order.
      order: () => (row) => {
        const found = of(row);
        return found ? Math.asinh(found.value) - (found.isRough ? 2000 : 0) : -Infinity;
      },
    };
  });
  events.forEach((event, index) => {
    if (index === scene.event || !event.isSampled) return;
    const cell = (/** @type {T} */ row) => {
      const weight = weightAt(listOf(index), placeOf(row));
      if (weight.samples === 0) return null;
      const whole = wholeOf(index).count;
      const share = format.percent(weight.count, whole);
      const text = { count: format.count(weight.count, event), samples: format.grouped(weight.samples) }[state.show];
      const title = `${share} of ${event.name}: ${describeWeight(weight, event)}`;
      const heat = Math.sqrt(weight.count / whole) || 0;
      return el("span", { class: "heat", "--share": heat, title }, typeof text === "string" ? text : share);
    };
    const order = () => {
      const { count } = listOf(index);
      return (/** @type {T} */ row) => count[placeOf(row)];
    };
    const width = event.name.length > 30 ? 140 : 92;
    columns.push({ key: `event:${event.name}`, title: event.name, width, cell, order });
  });
  return columns;
}

/** @file The first view: what pitot makes of the result, and where to look next. */

import { estimate, usesDuration } from "#page/model/metrics.js";
import { objectName, objectSums, timeEvents } from "#page/model/waits.js";
import { heaviest, weightAt } from "#page/model/weights.js";
import { during } from "#page/parts/activity.js";
import { bar, functionName, metricValue } from "#page/parts/cells.js";
import { cpusInUse, residentMemory } from "#page/parts/charts.js";
import { button, el, fill, notes, table } from "#page/parts/dom.js";
import * as format from "#page/parts/format.js";
import { codeRows, givenRows } from "#page/views/table-rows.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { ThreadsWithWaits } from "#page/model/waits.js" */
/** @import { Child } from "#page/parts/dom.js" */
/** @import { Finding, Sheet } from "#page/source/answers.js" */
/** @import { State } from "#page/state.js" */

/**
 * @param {string} title
 * @param {(Child | Child[])[]} children
 */
export function card(title, ...children) {
  return el("section", { class: "card", "aria-label": title }, el("h2", {}, title), ...children);
}

/**
 * The page has names first, where a terminal has figures.
 * @param {Sheet} sheet
 */
function sheetCard({ title, columns, figureColumns, rows }) {
  const turned = (/** @type {string[]} */ cells) => [...cells.slice(figureColumns), ...cells.slice(0, figureColumns)];
  return card(title, table(turned(columns), rows.map(turned), columns.length - figureColumns));
}

export class SummaryView {
  key = "summary";
  title = "Summary";
  element = el("div", { class: "page", tabindex: -1 });
  #verdict = el("p", { class: "verdict" });
  #findings = el("ol", { class: "findings" });
  #sheets = el("div", { class: "columns" });

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    const { resident, cpusInUse: seconds } = app.result;
    this.charts = [seconds.length > 0 && card("CPUs in use", cpusInUse(app.result)), resident && card("Resident memory", residentMemory(resident))];
    during(app.source.json("findings").then(({ verdict, findings, sheets }) => {
      fill(this.#verdict, verdict);
      fill(this.#findings, findings.map((one) => this.#finding(one)));
      const half = (/** @type {number} */ side) => el("div", {}, sheets.filter((_, index) => index % 2 === side).map(sheetCard));
      fill(this.#sheets, sheets.length > 0 && [half(0), half(1)]);
    }));
  }

  /** @param {Scene} scene */
  update(scene) {
    const { warnings, metrics } = this.app.result;
    const hasSamples = scene.stacks.cellNode.length > 0;
    fill(
      this.element,
      this.#facts(),
      card(scene.isFiltered ? "Findings, without the filters" : "Findings", this.#verdict, this.#findings),
      notes(warnings),
      this.#sheets,
      el(
        "div",
        { class: "columns" },
        hasSamples && el("div", {}, this.#waits(scene, 5), this.#hottest(scene, "function", 15), this.#hottest(scene, "module", 6)),
        el("div", {}, metrics.length > 0 && this.#metrics(scene), this.#events(scene), this.charts, hasSamples && this.#hottest(scene, "thread", 6)),
      ),
    );
  }

  #facts() {
    const { runs, stacks, machine, time } = this.app.result;
    const samples = stacks.complete + stacks.inferred + stacks.truncated;
    const ranks = new Set(runs.map((run) => run.rank)).size;
    const longest = runs.reduce((most, run) => Math.max(most, run.durationUs), 0);
    const fact = (/** @type {string} */ value, /** @type {string} */ label) =>
      el("div", {}, el("strong", {}, value), el("span", { class: "dim" }, label));
    return el(
      "div",
      { class: "facts" },
      fact(format.time(1000 * longest), runs.length > 1 ? `longest of ${runs.length} runs` : "elapsed"),
      time && [
        fact(format.time(1e9 * time.user), "user"),
        fact(format.time(1e9 * time.system), "system"),
        fact(time.cpusUsed.toFixed(2), "CPUs used"),
      ],
      samples > 0 && fact(format.grouped(samples), "samples"),
      samples > 0 && fact(format.percent(stacks.complete, samples), "stacks complete"),
      ranks > 1 && fact(format.grouped(ranks), "ranks"),
      machine.cpus > 0 && fact(format.plural(machine.cpus, "CPU"), machine.cpu || machine.arch),
    );
  }

  /** @param {Finding} finding */
  #finding({ text, next, name, event, function: id, line, amount }) {
    const { result } = this.app;
    const lead = { event, function: id ?? -1, line: line ?? "" };
    /** @type {Record<string, [string, Partial<State>]>} */
    const steps = {
      source: ["See its source", { view: "source", ...lead }],
      callers: ["See its callers", { view: "callers", ...lead }],
      flame: ["See the flame graph", { view: "flame", event: "" }],
      waits: ["See the waits", { view: "waits", sort: "self", reversed: false }],
      data: ["See the data", { view: "data", dataBy: name, event, sort: "self", reversed: false }],
      ranks: ["See the ranks", { view: "table", by: "rank", event: "" }],
      table: [`See it by ${name}`, { view: "table", by: name, event }],
      sort: ["See where", { view: "table", by: "function", reversed: false, sort: `${result.metrics.some((own) => own.name === name) ? "metric" : "event"}:${name}` }],
    };
    const step = steps[next];
    return el(
      "li",
      {},
      amount && el("strong", {}, `Up to ${amount}: `),
      `${text} `,
      step && button(step[0], () => this.app.go(step[1]), { class: "link" }),
      next === "record" && el("code", {}, `pitot record ${name}`),
    );
  }

  /**
   * @param {Scene} scene
   * @param {string} by
   * @param {number} most
   */
  #hottest(scene, by, most) {
    const { threads } = this.app;
    const rows = by === "thread" ? threads && givenRows(scene, threads.groupings.thread, threads) : codeRows(scene, by);
    if (!rows) return null;
    const [own, total] = [rows.figures.own(scene.event), rows.figures.total(scene.event)];
    const hot = heaviest(own, most + 1);
    if (by === "thread" && hot.length < 2) return null;
    const line = (/** @type {number} */ row) => [
      button(rows.isCode ? functionName(scene.stacks, rows.name(row)) : rows.name(row), () => this.app.go({ ...rows.select?.(row), ...rows.open(row) }), { class: "link" }),
      bar(scene, weightAt(own, row)),
      ...(by === "thread" ? [] : [bar(scene, weightAt(total, row), scene.sum, "total")]),
    ];
    const titles = [rows.title, "Self", ...(by === "thread" ? [] : ["Total"])];
    const showAll = () => this.app.go({ view: "table", by, sort: "self", reversed: false });
    return card(
      `Hottest ${by}s`,
      hot.length > 0 ? table(titles, hot.slice(0, most).map(line)) : el("p", { class: "dim" }, scene.whyEmpty),
      hot.length > most && button(`All ${by}s`, showAll, { class: "link more" }),
    );
  }

  /**
   * @param {Scene} scene
   * @param {number} most
   */
  #waits(scene, most) {
    const { result, threads } = this.app;
    const events = timeEvents(result);
    if (!threads?.waits || events.blocked < 0) return null;
    const { objects } = threads.waits;
    const sums = objectSums(result, /** @type {ThreadsWithWaits} */ (threads), scene.weights);
    const show = (/** @type {number} */ object) => this.app.go({ view: "waits", object, sort: "self", reversed: false });
    const line = (/** @type {number} */ row) => [
      [button(objectName(objects[row]), () => show(row), { class: "link" }), objects[row].name !== null && el("span", { class: "remark" }, objects[row].kind)],
      bar(scene, weightAt(sums.elapsed, row), scene.weights.sum(events.elapsed), "own", events.elapsed),
      bar(scene, weightAt(sums.blocked, row), scene.weights.sum(events.blocked), "total", events.blocked),
    ];
    return sums.rows.length > 0 && card(
      "Longest waits",
      table(["Object", "Elapsed", "Blocked"], sums.rows.slice(0, most).map(line)),
      sums.rows.length > most && button("All waits", () => show(-1), { class: "link more" }),
    );
  }

  /** @param {Scene} scene */
  #metrics(scene) {
    const rows = this.app.result.metrics.map((metric) => {
      const isOfWhole = !scene.isFiltered || !metric.hasRows || usesDuration(metric);
      const found = isOfWhole ? metric.whole : estimate(metric, scene.events, scene.weights.sum);
      const remark = [metric.unit !== "%" && metric.unit, scene.isFiltered && isOfWhole && "without the filters"];
      return [
        el("span", { title: `${metric.description}\n${metric.formula}` }, metric.name, el("span", { class: "remark" }, remark.filter(Boolean).join(", "))),
        metricValue(metric, found) ?? "none",
        found && found.low < found.high && el("span", { class: "dim" }, format.interval(found)),
      ];
    });
    return card("Metrics", table(["Metric", "Value", "95% interval"], rows));
  }

  /** @param {Scene} scene */
  #events(scene) {
    const rows = scene.events.map((event, index) => {
      const { samples, count } = event.isSampled ? scene.weights.sum(index) : event;
      const remarks = [
        !event.isSampled && (scene.isFiltered ? "counted, without the filters" : "counted"),
        event.share !== null && `estimated from ${format.percent(event.share, 1)} of the time`,
        event.lost > 0 && `${format.grouped(event.lost)} lost`,
        !event.isWhole && "incomplete",
      ];
      const name = event.isSampled
        ? button(event.name, () => this.app.go({ event: event.name }), { class: "link", "aria-current": index === scene.event })
        : event.name;
      return [
        [name, el("span", { class: "remark" }, remarks.filter(Boolean).join(", "))],
        event.isSampled ? format.grouped(samples) : "",
        event.isSampled || event.counted !== null ? el("span", { title: format.grouped(count) }, format.count(count, event)) : "unknown",
      ];
    });
    return card("Events", table(["Event", "Samples", "Count"], rows));
  }
}

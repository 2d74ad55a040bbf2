/** @file Beside the views: all that is known of the selected function. */

import { estimate } from "#page/model/metrics.js";
import { Outline } from "#page/model/outline.js";
import { weightAt } from "#page/model/weights.js";
import { bar, describeKinds, describeWeight, functionName, metricValue } from "#page/parts/cells.js";
import { button, el, fill, table } from "#page/parts/dom.js";
import { percent } from "#page/parts/format.js";
import { filterByFunction } from "#page/parts/keys.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */

const MAX_NEIGHBOURS = 5;

export class Details {
  element = el("aside", { "aria-label": "Selected function" });

  /** @param {App} app */
  constructor(app) {
    this.app = app;
  }

  /** @param {Scene} scene */
  update(scene) {
    const { app } = this;
    const id = scene.state.details && app.view.hasDetails ? app.subject : -1;
    this.element.hidden = id < 0;
    if (id < 0) return;
    const { stacks, weights, figures } = scene;
    const under = scene.nodesUnder(id);
    const own = (/** @type {number} */ event) => weightAt(figures.own(event), id);
    const totals = scene.events.map((_, event) => weights.sumOf(event, under));
    const sampled = [...scene.events.keys()].filter((event) => scene.events[event].isSampled);
    const eventRow = (/** @type {number} */ event) => [
      button(scene.events[event].name, () => app.go({ event: scene.events[event].name }), { class: "link", title: scene.events[event].name }),
      ...[own(event), totals[event]].map((weight) =>
        el("span", { title: describeWeight(weight, scene.events[event]) }, percent(weight.count, weights.sum(event).count)),
      ),
    ];
    const metricRows = scene.metrics.map((metric) => [
      el("span", { title: metric.description }, metric.name),
      metricValue(metric, estimate(metric, scene.events, own)),
      metricValue(metric, estimate(metric, scene.events, (event) => totals[event])),
    ]);
    const lead = (/** @type {string} */ title, /** @type {"own" | "total"} */ kind) =>
      el("div", {}, el("h3", {}, title), bar(scene, kind === "own" ? own(scene.event) : totals[scene.event], scene.sum, kind) ?? "none");
    const [callers, callees] = [true, false].map((isUpward) => new Outline(weights, scene.event, id, isUpward, scene.state.inlined, false));
    fill(
      this.element,
      scene.state.function < 0 && el("h3", {}, "Hottest function, as none is selected"),
      el("h2", {}, stacks.functions[id]),
      el("p", { class: "dim", title: stacks.modules[stacks.functionModule[id]]?.path }, stacks.moduleName(id)),
      el("p", { class: "dim kinds" }, describeKinds(callees, callees.root)),
      el("div", { class: "pair" }, lead("Self", "own"), lead("Total", "total")),
      el(
        "div",
        { class: "actions" },
        button("Callers", () => app.go({ view: "callers", function: id }), { title: "Key c" }),
        button("Source", () => app.go({ view: "source", function: id }), { title: "Key s" }),
        button("Only", () => filterByFunction(app, "within", id), { title: "Keep only the samples under it (f)" }),
        button("Leave out", () => filterByFunction(app, "without", id), { title: "Leave out the samples under it (x)" }),
      ),
      this.#neighbours("Called by", callers),
      this.#neighbours("Calls", callees),
      metricRows.length > 0 && table(["Metric", "Self", "Total"], metricRows),
      sampled.length > 1 && table(["Event", "Self", "Total"], sampled.map(eventRow)),
    );
  }

  /**
   * @param {string} title
   * @param {Outline} outline
   */
  #neighbours(title, outline) {
    const { stacks } = outline;
    const rows = outline.children(outline.root).slice(0, MAX_NEIGHBOURS).map((branch) => [
      button(functionName(stacks, stacks.functions[branch.id]), () => this.app.go({ function: branch.id }), { class: "link" }),
      percent(branch.count, outline.root.count),
    ]);
    return rows.length > 0 && table([title, "Share"], rows);
  }
}

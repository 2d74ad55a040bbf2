/** @file Says which samples the views are about, and lets each filter be changed or removed. */

import { objectName } from "#page/model/waits.js";
import { button, el, fill, notes } from "#page/parts/dom.js";
import { amount, percent, plural, threadName } from "#page/parts/format.js";
import { NO_FILTERS, timeRange } from "#page/state.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */

const MAX_CHIPS = 3;
const NOT_STEADY = { message: "there is no steady state, so nothing is left out: the profile keeps changing, or has too few samples to tell" };
const STEADY_IN_FILE = { message: "a file has only the steady state of all threads together", help: "`pitot view` finds that of the chosen ones" };

export class FilterBar {
  #chips = el("span", { class: "chips" });
  #truncated = el("span", { class: "badge truncated", title: "Any function's total may lack this much of the selection" });
  #sum = el("span", { class: "status", role: "status" });
  #notes = el("div", { class: "notes", role: "status" });
  #steady = button("Steady state", () => this.app.go({ ...timeRange(null), steady: !this.app.state.steady }), {
    title: "Leave out warm-up and wind-down, as --steady does",
  });

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.since = this.#timeInput("since", "From");
    this.until = this.#timeInput("until", "To");
    const times = el("span", { class: "times dim" }, "From", this.since, "to", this.until);
    const attributes = { class: "filters", "aria-label": "Filters", hidden: app.stacks.cellNode.length === 0 && "" };
    this.element = el("section", attributes, times, this.#steady, this.#chips, this.#truncated, this.#sum, this.#notes);
  }

  /** @param {Scene} scene */
  update(scene) {
    const { app } = this;
    const { state, stacks } = scene;
    const { ranges } = scene.weights;
    const edges = app.threads && scene.span(app.threads);
    /** @type {const} */ (["since", "until"]).forEach((key, end) => {
      if (document.activeElement !== this[key] || this[key].value.trim() === this[key].dataset.shown) this[key].value = state[key];
      Object.assign(this[key], { placeholder: edges ? `${Number((edges[end] / 1e6).toPrecision(3))} s` : "", ariaInvalid: String(Boolean(ranges?.error && state[key])) });
      this[key].dataset.shown = state[key];
    });
    this.#steady.ariaPressed = String(state.steady);
    const ofSteadyState = state.steady && (!ranges?.isSteady ? NOT_STEADY : app.source.isFile && state.threads.length > 0 && STEADY_IN_FILE);
    const note = ranges?.error ?? ofSteadyState;
    fill(this.#notes, note && notes([note]));
    /** @type {(key: "threads" | "modules" | "objects" | "within" | "without", describe: (id: number) => string) => HTMLElement[]} */
    const chips = (key, describe) =>
      state[key].map((id) => chip(describe(id), () => app.go({ [key]: state[key].filter((other) => other !== id) })));
    const threads = app.threads?.threads ?? [];
    const objects = app.threads?.waits?.objects ?? [];
    const data = app.threads?.groupings[app.threads.dataKeys[state.data[0]]]?.names[state.data[1]];
    const own = (/** @type {number} */ id) => stacks.labels.of(stacks.functions[id])[1];
    const span = scene.range && String(edges) !== String([app.threads?.startUs, app.threads?.endUs]) && edges;
    fill(
      this.#chips,
      span && String(span) !== String(state.span) && button("Zoom timeline in", () => app.go({ span }), { title: "Fill the timeline with the range. No figure changes." }),
      state.span.length > 0 && button("Zoom timeline out", () => app.go({ span: [] }), { title: "Show the whole run. The range stays." }),
      state.threads.length > MAX_CHIPS
        ? chip(plural(state.threads.length, "thread"), () => app.go({ threads: [] }))
        : chips("threads", (id) => (id in threads ? threadName(threads[id]) : `thread ${id}`)),
      state.objects.length > MAX_CHIPS
        ? chip(`waiting for ${plural(state.objects.length, "object")}`, () => app.go({ objects: [] }))
        : chips("objects", (id) => `waiting for ${id in objects ? objectName(objects[id]) : `object ${id}`}`),
      state.data.length > 0 && chip(`touching ${data ?? "data"}`, () => app.go({ data: [] })),
      chips("modules", (id) => `in ${stacks.modules[id].name}`),
      chips("within", (id) => `under ${own(id)}`),
      chips("without", (id) => `not under ${own(id)}`),
      scene.isFiltered && button("Remove filters", () => app.go(NO_FILTERS)),
    );
    const truncated = scene.sum.samples > 0 && app.result.hasCallers ? scene.figures.total(scene.event).count[stacks.truncated] : 0;
    fill(this.#truncated, `Totals are lower bounds: ${percent(truncated, scene.sum.count)} has unknown outer callers`);
    this.#truncated.hidden = truncated === 0;
    const event = scene.events[scene.event];
    const share = percent(scene.sum.count, scene.whole.sum(scene.event).count);
    fill(
      this.#sum,
      event && `${plural(scene.sum.samples, "sample")}, ${amount(scene.sum.count, event)}`,
      scene.isFiltered && el("strong", {}, ` (${share} of all)`),
    );
  }

  /**
   * @param {"since" | "until"} key
   * @param {string} label
   */
  #timeInput(key, label) {
    const input = el("input", { "aria-label": label, title: `As --${key}: seconds, 250ms, 2m, or a mark's label`, spellcheck: "false" });
    input.addEventListener("change", () => this.app.go({ [key]: input.value.trim(), steady: false }));
    return input;
  }
}

/**
 * @param {string} text
 * @param {() => void} remove
 */
function chip(text, remove) {
  return button([el("span", {}, text), "×"], remove, { class: "chip", "aria-label": `Remove the filter ${text}` });
}

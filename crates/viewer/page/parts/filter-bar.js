/** @file Says which samples the views are about, and lets each filter be changed or removed. */

import { windowUs } from "#page/model/selector.js";
import { objectName } from "#page/model/waits.js";
import { during } from "#page/parts/activity.js";
import { button, el, fill } from "#page/parts/dom.js";
import { amount, percent, plural, splitName, threadName } from "#page/parts/format.js";
import { NO_FILTERS } from "#page/state.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */

const MAX_CHIPS = 3;

export class FilterBar {
  #chips = el("span", { class: "chips" });
  #truncated = el("span", { class: "badge truncated", title: "Any function's total may lack this much of the selection" });
  #sum = el("span", { class: "status", role: "status" });
  #steady = button("Steady state", () => during(this.#findSteadyState()), {
    title: "Leave out warm-up and wind-down, as --steady does",
  });

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.since = this.#timeInput("since", "From, in seconds");
    this.until = this.#timeInput("until", "To, in seconds");
    const times = el("span", { class: "times dim" }, "From", this.since, "to", this.until, "s");
    const attributes = { class: "filters", "aria-label": "Filters", hidden: app.stacks.cellNode.length === 0 && "" };
    this.element = el("section", attributes, times, this.#steady, this.#chips, this.#truncated, this.#sum);
  }

  /** @param {Scene} scene */
  update(scene) {
    const { app } = this;
    const { state, stacks } = scene;
    for (const key of /** @type {const} */ (["since", "until"])) {
      const edge = app.threads?.[key === "since" ? "startUs" : "endUs"];
      if (document.activeElement !== this[key]) this[key].value = state[key] < 0 ? "" : String(state[key]);
      this[key].placeholder = edge === undefined ? "" : (edge / 1e6).toFixed(2);
    }
    /** @type {(key: "threads" | "modules" | "objects" | "within" | "without", describe: (id: number) => string) => HTMLElement[]} */
    const chips = (key, describe) =>
      state[key].map((id) => chip(describe(id), () => app.go({ [key]: state[key].filter((other) => other !== id) })));
    const threads = app.threads?.threads ?? [];
    const objects = app.threads?.waits?.objects ?? [];
    const data = app.threads?.groupings[app.threads.dataKeys[state.data[0]]]?.names[state.data[1]];
    const own = (/** @type {number} */ id) => splitName(stacks.functions[id])[1];
    const [sinceUs, untilUs] = windowUs(state);
    const span = [sinceUs, Math.min(untilUs, app.threads?.endUs ?? 0)];
    const canMagnify = (state.since >= 0 || state.until >= 0) && span[0] < span[1] && String(span) !== String(state.span);
    fill(
      this.#chips,
      canMagnify && button("Magnify", () => app.go({ span }), { title: "Fill the timeline with the window" }),
      state.span.length > 0 && button("Whole run", () => app.go({ span: [] })),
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
    const input = el("input", { inputmode: "decimal", "aria-label": label, spellcheck: "false" });
    input.addEventListener("change", () => {
      const text = input.value.trim().toLowerCase();
      const [, number, unit] = /^(\d+\.?\d*|\.\d+)\s*(ms|s|m|min)?$/.exec(text) ?? [];
      input.setCustomValidity(text && !number ? "A time is 90, 1.5, 250ms, 10s or 2m." : "");
      const seconds = Number(number) * ({ ms: 1e-3, m: 60, min: 60 }[unit] ?? 1);
      if (input.reportValidity()) this.app.go({ [key]: text ? Math.round(seconds * 1e6) / 1e6 : -1 });
    });
    return input;
  }

  async #findSteadyState() {
    const found = await this.app.source.json("steady");
    if (found) return this.app.go({ since: found[0] / 1e6, until: found[1] / 1e6 });
    const title = "The profile keeps changing, or has too few samples to tell";
    Object.assign(fill(this.#steady, "No steady state"), { disabled: true, title });
  }
}

/**
 * @param {string} text
 * @param {() => void} remove
 */
function chip(text, remove) {
  return button([el("span", {}, text), "×"], remove, { class: "chip", "aria-label": `Remove the filter ${text}` });
}

/** @file A view's own controls, each tied to a field of the state. */

import { checkbox, choice, el } from "#page/parts/dom.js";

/** @import { App } from "#page/app.js" */
/** @import { State } from "#page/state.js" */

const SWITCHES = {
  inlined: ["Inlined functions", "Show an inlined function by itself, and not as part of its caller"],
  recursion: ["Recursion", "Show each call that a function makes to itself"],
  inverted: ["Inverted", "Start from the functions that were running, and go up through their callers"],
  totals: ["With callees", "Metrics and further events include all that a row calls"],
};

/** @type {[string, string][]} */
export const SHOWN_FIGURES = [["share", "shares"], ["count", "counts"], ["samples", "samples"]];

export class Toolbar {
  /** @type {((state: State) => void)[]} */
  #updates = [];
  /** At its far end. */
  status = el("span", { class: "status dim" });
  element = el("div", { class: "toolbar" }, this.status);

  /** @param {App} app */
  constructor(app) {
    this.app = app;
  }

  /** @param {HTMLElement} control */
  add(control) {
    this.status.before(control);
    return this;
  }

  /** @param {(keyof typeof SWITCHES)[]} keys */
  switches(...keys) {
    for (const key of keys) {
      const [label, hint] = SWITCHES[key];
      const changes = (/** @type {boolean} */ isOn) => (key === "totals" ? { totals: isOn } : { [key]: isOn, zoom: [] });
      const { element, input } = checkbox(label, hint, (isOn) => this.app.go(changes(isOn)));
      this.add(element).#updates.push((state) => (input.checked = state[key]));
    }
    return this;
  }

  /**
   * @param {"by" | "changes" | "dataBy" | "show"} key
   * @param {string} label
   * @param {[string, string][]} options
   */
  choice(key, label, options) {
    const { element, select } = choice(label, options, (value) => this.app.go({ [key]: value }));
    const isKnown = (/** @type {string} */ wanted) => options.some(([value]) => value === wanted);
    this.add(element).#updates.push((state) => (select.value = isKnown(state[key]) ? state[key] : options[0][0]));
    return this;
  }

  /** @param {State} state */
  update(state) {
    for (const update of this.#updates) update(state);
  }
}

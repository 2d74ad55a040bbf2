/** @file The top line: what was recorded, and the event that every view shows. */

import { button, choice, el } from "#page/parts/dom.js";
import { plural } from "#page/parts/format.js";
import { showKeys } from "#page/parts/keys.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */

export class Header {
  /** @param {App} app */
  constructor(app) {
    const { title, path, status, warnings, events, isFiltered } = app.result;
    /** @type {[string, string][]} */
    const options = events.map(({ name, isSampled }) => [name, isSampled ? name : `${name} (counted only)`]);
    this.event = choice("Event", options, (event) => app.go({ event }));
    const badge = (/** @type {string} */ text, /** @type {string} */ view, /** @type {string} */ hint) =>
      button(text, () => app.go({ view }), { class: "badge", title: hint });
    this.element = el(
      "header",
      {},
      el("h1", {}, path),
      el("code", { class: "command", title }, title),
      status === "recording" && badge("still recording", "runs", "This is the result as it was when pitot read it"),
      status === "partial" && badge("partial", "runs", "A run did not complete, or the result is damaged"),
      isFiltered && el("span", { class: "badge", title: "Filters on pitot's command line left samples out" }, "filtered"),
      warnings.length > 0 && badge(plural(warnings.length, "warning"), "summary", warnings[0].message),
      this.event.element,
      button("◐", () => app.adjust({ theme: app.isDark ? "light" : "dark" }), {
        "aria-label": "Light or dark",
        title: "Light or dark",
      }),
      button("?", showKeys, { "aria-label": "Keys", title: "Keys" }),
    );
  }

  /** @param {Scene} scene */
  update(scene) {
    this.event.select.selectedIndex = scene.event;
  }
}

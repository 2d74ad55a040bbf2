/** @file The keys that work everywhere, and the list of all keys. */

import { button, el, table } from "#page/parts/dom.js";
import { NO_FILTERS } from "#page/state.js";

/** @import { App } from "#page/app.js" */

const KEYS = [
  ["1 to 8", "Choose a view"],
  ["9  0", "Threads, or waits, in a result that has waits"],
  ["/", "Search; every word must be in the name or the module"],
  ["e  E", "Next or previous event"],
  ["↑ ↓ ← →", "Move through a list, a tree or the flame graph"],
  ["Enter", "Open a row, or zoom in on a box"],
  ["Esc", "Zoom out of the flame graph"],
  ["n  N", "In Source, the next or previous hottest line"],
  ["c  s", "Callers, or source, of the selected function"],
  ["f  x", "Keep only, or leave out, the samples under the selected function"],
  ["w", "Go to the timeline, where ← → move the range and Shift resizes it"],
  ["r", "Remove all filters"],
  ["t  d", "Hide or show the timeline, or the details"],
  ["Alt ←", "Undo, as the browser's Back does"],
];

export function showKeys() {
  const rows = KEYS.map(([keys, effect]) => [el("kbd", {}, keys), effect]);
  const dialog = el("dialog", { "aria-label": "Keys" }, el("h2", {}, "Keys"), table([], rows, Infinity));
  dialog.append(button("Close", () => dialog.close()));
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * @param {App} app
 * @param {"within" | "without"} filter
 * @param {number} id
 */
export function filterByFunction(app, filter, id) {
  const { within, without } = app.state;
  const others = { within: within.filter((own) => own !== id), without: without.filter((own) => own !== id) };
  if (id >= 0) app.go({ ...others, [filter]: [...others[filter], id] });
}

/** @param {App} app */
export function listenForKeys(app) {
  const stepEvent = (/** @type {number} */ step) => {
    const { events } = app.result;
    const at = app.header.event.select.selectedIndex;
    if (at >= 0) app.go({ event: events[(at + step + events.length) % events.length].name });
  };
  const show = (/** @type {string} */ view) => app.subject >= 0 && app.go({ view, function: app.subject });
  /** @type {Record<string, () => void>} */
  const actions = {
    "/": () => app.tabs.search.select(),
    "?": showKeys,
    e: () => stepEvent(1),
    E: () => stepEvent(-1),
    c: () => show("callers"),
    s: () => show("source"),
    f: () => filterByFunction(app, "within", app.subject),
    x: () => filterByFunction(app, "without", app.subject),
    w: () => app.timeline.plot.focus(),
    r: () => app.go(NO_FILTERS),
    t: () => app.adjust({ timeline: !app.state.timeline }),
    d: () => app.adjust({ details: !app.state.details }),
  };
  app.views.forEach(({ key }, index) => {
    actions[(index + 1) % 10] = () => {
      if (app.view.key === key) return app.focusView();
      // With the focus nowhere, the new view takes it.
      if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
      app.go({ view: key });
    };
  });
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof Element && event.target.closest("input:not([type=checkbox]), select, dialog");
    const all = { ...actions, ...app.view.keys };
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(all, event.key)) return;
    event.preventDefault();
    all[event.key]();
  });
}

/** @file The choice of view, and the search that they share. */

import { button, el } from "#page/parts/dom.js";

/** @import { App } from "#page/app.js" */

export class Tabs {
  search = el("input", { type: "search", "aria-label": "Search", spellcheck: "false" });

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.tabs = app.views.map(({ key, title }, index) =>
      button(title, () => app.go({ view: key }), { role: "tab", title: index < 10 && `Key ${(index + 1) % 10}`, "aria-controls": "stage" }),
    );
    const list = el("div", { role: "tablist", "aria-label": "Views" }, this.tabs);
    list.addEventListener("keydown", ({ key, altKey }) => {
      const step = { ArrowLeft: this.tabs.length - 1, ArrowRight: 1 }[key];
      if (!step || altKey) return;
      const next = this.tabs[(app.views.indexOf(app.view) + step) % this.tabs.length];
      next.focus();
      next.click();
    });
    this.search.addEventListener("input", () => {
      const search = this.search.value;
      if (app.view.isSearchable) app.adjust({ search });
      else app.go({ search, view: "table" });
    });
    this.search.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== "ArrowDown" && (event.key !== "Escape" || this.search.value)) return;
      event.preventDefault();
      app.focusView();
    });
    this.element = el("nav", {}, list, this.search);
  }

  update() {
    const { views, view, state } = this.app;
    this.tabs.forEach((tab, index) => {
      tab.ariaSelected = String(views[index] === view);
      tab.tabIndex = views[index] === view ? 0 : -1;
    });
    this.search.placeholder = `Search ${view.searches ?? "functions"}  /`;
    if (this.search.value !== state.search) this.search.value = state.search;
  }
}

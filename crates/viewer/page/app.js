/** @file Holds the state, and draws the page anew from it. */

import { Scene } from "#page/model/scene.js";
import { Selector, withValidIds } from "#page/model/selector.js";
import { during } from "#page/parts/activity.js";
import { Details } from "#page/parts/details.js";
import { el } from "#page/parts/dom.js";
import { FilterBar } from "#page/parts/filter-bar.js";
import { printable } from "#page/parts/format.js";
import { Header } from "#page/parts/header.js";
import { listenForKeys } from "#page/parts/keys.js";
import { Tabs } from "#page/parts/tabs.js";
import { Timeline } from "#page/parts/timeline.js";
import { Address, readState } from "#page/state.js";
import { viewsOf } from "#page/views/all.js";

/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Result, Source, Threads } from "#page/source/answers.js" */
/** @import { State } from "#page/state.js" */

const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");

export class App {
  #address = new Address();
  #stage = el("main", { id: "stage", role: "tabpanel" });
  #renders = 0;
  /** @type {Threads | null} Comes later than the rest, since it needs every sample read again. */
  threads = null;

  /**
   * @param {Source} source
   * @param {Result} result
   * @param {Stacks} stacks
   */
  constructor(source, result, stacks) {
    this.source = source;
    this.result = result;
    this.stacks = stacks;
    this.state = withValidIds(readState(), stacks);
    this.selector = new Selector(source, stacks);
    this.views = viewsOf(this);
    this.header = new Header(this);
    this.timeline = new Timeline(this);
    this.filterBar = new FilterBar(this);
    this.tabs = new Tabs(this);
    this.details = new Details(this);
    document.title = printable(`${result.path} · pitot`);
    document.body.replaceChildren(
      this.header.element,
      this.timeline.element,
      this.filterBar.element,
      this.tabs.element,
      el("div", { class: "work" }, this.#stage, this.details.element),
    );
    addEventListener("popstate", () => {
      this.#address.forget();
      this.state = withValidIds(readState(), stacks);
      during(this.render());
    });
    PREFERS_DARK.addEventListener("change", () => during(this.render()));
    listenForKeys(this);
    during(source.json("threads").then((threads) => ((this.threads = threads), this.render())));
  }

  get view() {
    return this.views.find((view) => view.key === this.state.view) ?? this.views[0];
  }

  get isDark() {
    return this.state.theme === "dark" || (this.state.theme !== "light" && PREFERS_DARK.matches);
  }

  /**
   * A step that the browser's Back undoes.
   * @param {Partial<State>} changes
   */
  go(changes) {
    this.state = { ...this.state, ...changes };
    this.#address.push(this.state);
    during(this.render());
  }

  /**
   * A change too small for a step of its own, such as the selected row.
   * @param {Partial<State>} changes
   */
  adjust(changes) {
    this.state = { ...this.state, ...changes };
    this.#address.replace(this.state);
    during(this.render());
  }

  async render() {
    const { state, view } = this;
    const turn = ++this.#renders;
    document.documentElement.dataset.theme = this.isDark ? "dark" : "light";
    this.tabs.update();
    const weights = await this.selector.weigh(state);
    if (turn !== this.#renders) return;
    const scene = new Scene(this, state, weights);
    for (const part of [this.header, this.timeline, this.filterBar, this.details]) part.update(scene);
    const isNew = this.#stage.firstChild !== view.element;
    if (isNew) this.#stage.replaceChildren(view.element);
    this.#stage.ariaLabel = view.title;
    await view.update(scene);
    if (isNew && document.activeElement === document.body) this.focusView();
  }

  focusView() {
    const view = this.view.element;
    const target = /** @type {HTMLElement | null} */ (view.querySelector("[tabindex='0']"));
    (target ?? view).focus({ preventScroll: true });
  }
}

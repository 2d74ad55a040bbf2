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
import { clickDelivered, watchPointer } from "#page/parts/pointer.js";
import { offsetsOf, scrollTo } from "#page/parts/scroll.js";
import { Tabs } from "#page/parts/tabs.js";
import { Timeline } from "#page/parts/timeline.js";
import { Address, changed, readState } from "#page/state.js";
import { viewsOf } from "#page/views/all.js";

/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Result, Source, Threads } from "#page/source/answers.js" */
/** @import { State } from "#page/state.js" */
/** @import { View } from "#page/views/all.js" */

const MAX_PAINT_MS = 300;
const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");

export class App {
  #address = new Address(() => (this.#shown ? offsetsOf(this.#shown.view.element) : []));
  #stage = el("main", { id: "stage", role: "tabpanel" });
  #renders = 0;
  /** @type {{view: View, scene: Scene} | null} What is on the screen. */
  #shown = null;
  /** @type {Map<View, number[][]>} How far each view was scrolled when it was left. */
  #offsets = new Map();
  /** Those of the history's entry, until they are restored. */
  #offsetsToRestore = this.#address.savedOffsets;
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
      this.#offsetsToRestore = this.#address.savedOffsets;
      this.state = withValidIds(readState(), stacks);
      during(this.render());
    });
    PREFERS_DARK.addEventListener("change", () => during(this.render()));
    this.#stage.addEventListener("scroll", () => this.#shown?.view === this.view && this.#address.replace(this.state), true);
    listenForKeys(this);
    watchPointer();
  }

  /** Draws what it can, and only then has every sample read again, which would delay that. */
  async start() {
    await this.render();
    // A tab that is out of sight gets no frames.
    await new Promise((painted) => (requestAnimationFrame(() => setTimeout(painted)), setTimeout(painted, MAX_PAINT_MS)));
    this.threads = await this.source.json("threads");
    await this.render();
  }

  get view() {
    return this.views.find((view) => view.key === this.state.view) ?? this.views[0];
  }

  /** The function that the details and the keys are about, or -1. */
  get subject() {
    const { view, scene } = this.#shown ?? {};
    return scene ? (view?.subjectOf?.(scene) ?? scene.subject) : -1;
  }

  get isDark() {
    return this.state.theme === "dark" || (this.state.theme !== "light" && PREFERS_DARK.matches);
  }

  /**
   * A step that the browser's Back undoes.
   * @param {Partial<State>} changes
   */
  go(changes) {
    this.state = changed(this.state, changes);
    this.#address.push(this.state);
    during(this.render());
  }

  /**
   * A change too small for a step of its own, such as the selected row.
   * @param {Partial<State>} changes
   */
  adjust(changes) {
    this.state = changed(this.state, changes);
    this.#address.replace(this.state);
    during(this.render());
  }

  async render() {
    const { state, view } = this;
    const turn = ++this.#renders;
    document.documentElement.dataset.theme = this.isDark ? "dark" : "light";
    this.tabs.update();
    const weighing = this.selector.weigh(state);
    this.timeline.askAhead(new Scene(this, state, this.selector.whole));
    const weights = await weighing;
    await clickDelivered();
    if (turn !== this.#renders) return;
    const [old, scene] = [this.#shown?.view, new Scene(this, state, weights)];
    if (old && old !== view) this.#offsets.set(old, offsetsOf(old.element));
    this.#shown = { view, scene };
    for (const part of [this.header, this.timeline, this.filterBar, this.details]) part.update(scene);
    if (old !== view) {
      this.#stage.replaceChildren(view.element);
      scrollTo(view.element, this.#offsets.get(view) ?? []);
    }
    this.#stage.ariaLabel = view.title;
    await view.update(scene);
    if (turn === this.#renders && this.#offsetsToRestore) {
      scrollTo(view.element, this.#offsetsToRestore);
      this.#offsetsToRestore = null;
    }
    if (old !== view && document.activeElement === document.body) this.focusView();
  }

  focusView() {
    const view = this.view.element;
    const target = /** @type {HTMLElement | null} */ (view.querySelector("[tabindex='0']:not([hidden], [hidden] *)"));
    (target ?? view).focus({ preventScroll: true });
  }
}

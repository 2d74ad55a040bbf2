/** @file The state and its weights, with what several views derive from them. */

import { chooseColours } from "#page/model/colours.js";
import { memo } from "#page/model/memo.js";
import { usesDuration } from "#page/model/metrics.js";
import { Places } from "#page/model/places.js";
import { isFiltered } from "#page/model/selector.js";

/** @import { App } from "#page/app.js" */
/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Weights } from "#page/model/weights.js" */
/** @import { State } from "#page/state.js" */

const colours = memo(chooseColours);

const functionPlaces = memo((/** @type {Stacks} */ stacks, /** @type {boolean} */ showsInlined) => {
  const ofSite = stacks.siteFunction.map((id, site) => (showsInlined || !stacks.siteIsInlined[site] ? id : -1));
  return new Places(stacks, ofSite, stacks.functions.length);
});

const matcher = memo((/** @type {string} */ search) => {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return null;
  return (/** @type {string} */ text) => {
    const lower = text.toLowerCase();
    return words.every((word) => lower.includes(word));
  };
});

const found = memo((/** @type {Stacks} */ stacks, /** @type {string} */ search) => {
  const matches = matcher(search);
  if (!matches) return null;
  const functions = stacks.functions.map((name, id) => matches(`${name} ${stacks.moduleName(id)}`));
  return { functions, nodes: stacks.nodesUnder((id) => functions[id]) };
});

const nodesUnder = memo((/** @type {Stacks} */ stacks, /** @type {number} */ wanted) =>
  stacks.nodesUnder((id) => id === wanted),
);

export class Scene {
  /**
   * @param {App} app
   * @param {State} state
   * @param {Weights} weights
   */
  constructor(app, state, weights) {
    const { events, metrics, leadEvent } = app.result;
    this.state = state;
    this.weights = weights;
    this.whole = app.selector.whole;
    this.stacks = app.stacks;
    this.events = events;
    const named = events.findIndex((event) => event.name === state.event);
    this.event = named < 0 ? leadEvent : named;
    this.sum = weights.sum(this.event);
    this.isFiltered = isFiltered(state);
    /** Those that rows have. */
    this.metrics = metrics.filter((metric) => metric.hasRows && !(this.isFiltered && usesDuration(metric)));
  }

  get colours() {
    return colours(this.whole, this.event, this.state.colour, this.state.inlined);
  }

  /** By function. */
  get figures() {
    return functionPlaces(this.stacks, this.state.inlined).figures(this.weights);
  }

  /** Tests a text against the search, if there is one. */
  get matches() {
    return matcher(this.state.search);
  }

  /** The functions that the search finds, and the nodes under them. */
  get found() {
    return found(this.stacks, this.state.search);
  }

  /** The selected function, or else the hottest, or -1 without samples. */
  get subject() {
    if (this.state.function >= 0 || this.sum.samples === 0) return this.state.function;
    const { count } = this.figures.own(this.event);
    return count.reduce((best, own, id) => (own > count[best] ? id : best), 0);
  }

  /** @param {number} id */
  nodesUnder(id) {
    return nodesUnder(this.stacks, id);
  }

  /** Why a view has nothing to show. */
  get whyEmpty() {
    const name = this.events[this.event]?.name ?? "any event";
    if (this.sum.samples > 0) return "Nothing matches the search.";
    return this.isFiltered ? `No sample of ${name} passes the filters.` : `There are no samples of ${name}.`;
  }
}

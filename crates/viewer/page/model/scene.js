/** @file The state and its weights, with what several views derive from them. */

import { chooseColours } from "#page/model/colours.js";
import { memo } from "#page/model/memo.js";
import { usesDuration } from "#page/model/metrics.js";
import { Places } from "#page/model/places.js";
import { find, matcher } from "#page/model/search.js";
import { isFiltered } from "#page/model/selector.js";

/** @import { App } from "#page/app.js" */
/** @import { Stacks } from "#page/model/stacks.js" */
/** @import { Weights } from "#page/model/weights.js" */
/** @import { Ranges, Threads } from "#page/source/answers.js" */
/** @import { State } from "#page/state.js" */

const colours = memo(chooseColours);

const functionPlaces = memo((/** @type {Stacks} */ stacks, /** @type {boolean} */ showsInlined) => {
  const ofSite = stacks.siteFunction.map((id, site) => (showsInlined || !stacks.siteIsInlined[site] ? id : -1));
  return new Places(stacks, ofSite, stacks.functions.length);
});

const nodesUnder = memo((/** @type {Stacks} */ stacks, /** @type {number} */ id) => stacks.nodesUnder(stacks.callsOf(id)));

/**
 * From the first start to the last end, among the runs that have samples of the event.
 * @type {(ranges: Ranges, all: Threads, event: number) => number[] | null}
 */
const rangeOfEvent = memo(({ runs }, { tracks }, event) => {
  const own = [...new Set(tracks.flatMap((track) => (track.event === event ? track.run : [])))].map((run) => runs[run] ?? [0, 0]);
  const kept = own.filter(([start, end]) => start < end);
  return kept.length > 0 ? kept.reduce((all, [start, end]) => [Math.min(all[0], start), Math.max(all[1], end)]) : null;
});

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
    /** The microseconds that the filters keep, if they cut any. */
    this.range = weights.ranges && app.threads && rangeOfEvent(weights.ranges, app.threads, this.event);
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
    return find(this.stacks, this.state.search, this.state.inlined);
  }

  /** The selected function, or else the hottest, or -1 without samples. */
  get subject() {
    if (this.state.function >= 0 || this.sum.samples === 0) return this.state.function;
    const { count } = this.figures.own(this.event);
    return count.reduce((best, own, id) => (own > count[best] ? id : best), 0);
  }

  /** @param {Threads} all The part of the range that the timeline has, or else all of that. */
  span({ startUs, endUs }) {
    const [start, end] = this.range ? [Math.max(this.range[0], startUs), Math.min(this.range[1], endUs)] : [0, 0];
    return start < end ? [start, end] : [startUs, endUs];
  }

  /** @param {number} id */
  nodesUnder(id) {
    return nodesUnder(this.stacks, id);
  }

  /** Why a view has nothing to show. */
  get whyEmpty() {
    const name = this.events[this.event]?.name ?? "any event";
    if (this.sum.samples > 0) return `Nothing matches the search.${this.state.inlined ? "" : " Inlined functions are turned off."}`;
    return this.isFiltered ? `No sample of ${name} passes the filters.` : `There are no samples of ${name}.`;
  }
}

/** @file The views, in the order of their tabs and keys. */

import { timeEvents } from "#page/model/waits.js";
import { CallersView } from "#page/views/callers.js";
import { CompareView } from "#page/views/compare.js";
import { DataView } from "#page/views/data.js";
import { FlameView } from "#page/views/flame.js";
import { RanksView } from "#page/views/ranks.js";
import { RunsView } from "#page/views/runs.js";
import { SourceView } from "#page/views/source.js";
import { SummaryView } from "#page/views/summary.js";
import { TableView } from "#page/views/table.js";
import { ThreadsView } from "#page/views/threads.js";
import { TreeView } from "#page/views/tree.js";
import { WaitsView } from "#page/views/waits.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */

/**
 * @typedef {object} View
 * @property {string} key
 * @property {string} title
 * @property {HTMLElement} element
 * @property {boolean} [hasDetails]
 * @property {boolean} [isSearchable]
 * @property {string} [searches] What the search finds, if not functions.
 * @property {(scene: Scene) => number} [subjectOf] The function of its highlighted row, or -1, if that may not be the scene's.
 * @property {Record<string, () => void>} [keys] Its own, which work wherever the focus is.
 * @property {(scene: Scene) => void | Promise<void>} update
 */

/**
 * @param {App} app
 * @returns {View[]}
 */
export function viewsOf(app) {
  const all = [SummaryView, TableView, FlameView, TreeView, CallersView, SourceView, RunsView, CompareView];
  const ofWaits = timeEvents(app.result).blocked < 0 ? [] : [ThreadsView, WaitsView];
  const ofData = app.result.dataKeys.length > 0 ? [DataView] : [];
  return [...all, ...ofWaits, ...ofData, ...(app.result.ranks ? [RanksView] : [])].map((View) => new View(app));
}

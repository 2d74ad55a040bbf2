/** @file One function between those that call it and those that it calls. */

import { bar, functionName } from "#page/parts/cells.js";
import { el, fill } from "#page/parts/dom.js";
import { Toolbar } from "#page/parts/toolbar.js";
import { TreeGrid } from "#page/parts/tree-grid.js";
import { outliner } from "#page/views/tree.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */

export class CallersView {
  key = "callers";
  title = "Callers and callees";
  #subject = el("h2", { class: "subject" });
  #upwards = outliner();
  #downwards = outliner();

  /** @param {App} app */
  constructor(app) {
    const open = (/** @type {number} */ id) => app.go({ function: id });
    /** @type {TreeGrid} */
    this.callers = new TreeGrid("Callers", { open, select: () => this.callees.removeHighlight() });
    /** @type {TreeGrid} */
    this.callees = new TreeGrid("Callees", { open, select: () => this.callers.removeHighlight() });
    this.toolbar = new Toolbar(app).add(this.#subject).switches("inlined", "recursion");
    fill(this.toolbar.status, "Enter or a double click follows a row");
    const halves = el("div", { class: "halves" }, this.callers.element, this.callees.element);
    this.element = el("div", { class: "view" }, this.toolbar.element, halves);
  }

  /** @param {Scene} scene */
  subjectOf(scene) {
    return (this.callers.grid.highlighted ?? this.callees.grid.highlighted)?.id ?? scene.subject;
  }

  /** @param {Scene} scene */
  update(scene) {
    const { weights, event, state, stacks } = scene;
    const id = scene.subject < 0 ? stacks.truncated : scene.subject;
    const up = this.#upwards(weights, event, id, true, state.inlined, state.recursion);
    const down = this.#downwards(weights, event, id, false, state.inlined, state.recursion);
    const why = (/** @type {string} */ reason) => (up.root.samples > 0 ? reason : "No sample of this selection is in the function.");
    this.toolbar.update(state);
    fill(this.#subject, scene.subject >= 0 && [bar(scene, up.root, scene.sum, "total"), functionName(stacks, stacks.functions[id])]);
    this.callers.show(scene, up, why("Nothing calls it: it is a root."));
    this.callees.show(scene, down, why("No sample is in anything that it calls."));
  }
}

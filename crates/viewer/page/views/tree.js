/** @file The call tree, from the roots down or from the running functions up. */

import { memo } from "#page/model/memo.js";
import { Outline } from "#page/model/outline.js";
import { el } from "#page/parts/dom.js";
import { Toolbar } from "#page/parts/toolbar.js";
import { TreeGrid } from "#page/parts/tree-grid.js";

/** @import { App } from "#page/app.js" */
/** @import { Scene } from "#page/model/scene.js" */

/** Makes an outline, or gives the one that it made last. */
export function outliner() {
  return memo((/** @type {ConstructorParameters<typeof Outline>} */ ...all) => new Outline(...all));
}

export class TreeView {
  key = "tree";
  title = "Call tree";
  hasDetails = true;
  isSearchable = true;
  #outline = outliner();

  /** @param {App} app */
  constructor(app) {
    this.toolbar = new Toolbar(app).switches("inverted", "inlined", "recursion");
    this.tree = new TreeGrid("Function", {
      select: (id) => app.adjust({ function: id }),
      open: (id) => app.go({ view: "source", function: id }),
    });
    this.element = el("div", { class: "view" }, this.toolbar.element, this.tree.element);
  }

  /** @param {Scene} scene */
  update(scene) {
    const { weights, event, state } = scene;
    this.toolbar.update(state);
    this.tree.show(scene, this.#outline(weights, event, -1, state.inverted, state.inlined, state.recursion), scene.whyEmpty);
  }
}

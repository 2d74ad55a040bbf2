/** @file The flame graph of the samples that pass the filters. */

import { leadsToMatch } from "#page/model/search.js";
import { describeKinds, describeWeight } from "#page/parts/cells.js";
import { button, el, fill } from "#page/parts/dom.js";
import { FlameGraph } from "#page/parts/flame-graph.js";
import { percent } from "#page/parts/format.js";
import { Toolbar } from "#page/parts/toolbar.js";
import { outliner } from "#page/views/tree.js";

/** @import { App } from "#page/app.js" */
/** @import { Branch } from "#page/model/outline.js" */
/** @import { Scene } from "#page/model/scene.js" */

export class FlameView {
  key = "flame";
  title = "Flame graph";
  hasDetails = true;
  isSearchable = true;
  #outline = outliner();

  /** @param {App} app */
  constructor(app) {
    this.graph = new FlameGraph("Flame graph", {
      select: (branch) => app.adjust({ function: branch?.id ?? -1 }),
      zoom: (zoom) => app.go({ zoom }),
    });
    this.zoomOut = button("Zoom out", () => app.go({ zoom: [] }));
    this.toolbar = new Toolbar(app).switches("inverted", "inlined", "recursion").add(this.zoomOut);
    this.element = el("div", { class: "view" }, this.toolbar.element, this.graph.element);
  }

  /** @param {Scene} scene */
  update(scene) {
    const { weights, event, state, found, stacks, sum, colours } = scene;
    const tree = this.#outline(weights, event, -1, state.inverted, state.inlined, state.recursion);
    const factsOf = (/** @type {Branch} */ branch) => [
      `${percent(branch.count, sum.count)} (${describeWeight(branch, scene.events[event])})`,
      !tree.isUpward && `self ${percent(tree.own(branch).count, sum.count)}`,
      Boolean(stacks.siteIsInlined[branch.site]) && "inlined",
      describeKinds(tree, branch) || stacks.moduleName(branch.id),
    ];
    this.graph.show({
      tree,
      zoom: state.zoom,
      labels: stacks.labels,
      nameOf: ({ id }) => stacks.functions[id] ?? "all samples",
      // Neighbours of one colour differ a little in shade.
      fillOf: ({ id, site }) => [`soft${colours.ofSite[site]}`, stacks.siteIsInlined[site] ? 0.55 : 1 - 0.05 * (Math.imul(id, 0x9e3779b1) >>> 30)],
      factsOf,
      isSelected: ({ id }) => id === state.function,
      findSelected: () => tree.find(state.function),
      search: found && { isFound: ({ id }) => found.functions[id], leadsOn: leadsToMatch(tree, found) },
      whyEmpty: sum.samples === 0 && scene.whyEmpty,
    });
    this.toolbar.update(state);
    this.zoomOut.hidden = !this.graph.isZoomed;
    fill(this.toolbar.status, found && `${percent(weights.sumOf(event, found.nodes).count, sum.count)} is under what the search finds`);
  }
}

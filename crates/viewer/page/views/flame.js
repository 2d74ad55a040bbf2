/** @file The flame graph. Its root is at the top, so that deep stacks scroll as text does. */

import { memo } from "#page/model/memo.js";
import { describeWeight } from "#page/parts/cells.js";
import { button, el, fill, freshCanvas } from "#page/parts/dom.js";
import { percent } from "#page/parts/format.js";
import { Toolbar } from "#page/parts/toolbar.js";
import { BOX_HEIGHT, drawBoxes, layOut } from "#page/views/flame-layout.js";
import { outliner } from "#page/views/tree.js";

/** @import { App } from "#page/app.js" */
/** @import { Branch, Outline } from "#page/model/outline.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { Box } from "#page/views/flame-layout.js" */

const HINT = "Click to select, and double-click to zoom. The arrows and Enter do the same.";

export class FlameView {
  key = "flame";
  title = "Flame graph";
  hasDetails = true;
  isSearchable = true;
  #canvas = el("canvas");
  #sheet = el("div", {}, this.#canvas);
  #scroller = el("div", { class: "flame", tabindex: 0, role: "application", "aria-label": "Flame graph" }, this.#sheet);
  #readout = el("div", { class: "readout", role: "status" });
  #tip = el("div", { class: "tip", hidden: "" });
  #outline = outliner();
  #layOut = memo(layOut);
  /** @type {{scene: Scene, outline: Outline, zoomed: Branch} | null} */
  #shown = null;
  /** @type {Box[][]} */
  #rows = [];
  /** @type {Branch | null} */
  #cursor = null;

  /** @param {App} app */
  constructor(app) {
    this.app = app;
    this.zoomOut = button("Zoom out", () => app.go({ zoom: [] }));
    this.toolbar = new Toolbar(app).switches("inverted", "inlined", "recursion").add(this.zoomOut);
    this.element = el("div", { class: "view" }, this.toolbar.element, this.#scroller, this.#readout, this.#tip);
    this.#scroller.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => requestAnimationFrame(() => this.#draw())).observe(this.#scroller);
    this.#scroller.addEventListener("keydown", (event) => !event.altKey && this.#press(event.key) && event.preventDefault());
    this.#canvas.addEventListener("click", (event) => this.#select(this.#branchAt(event)));
    this.#canvas.addEventListener("dblclick", () => this.#press("Enter"));
    this.#canvas.addEventListener("pointermove", (event) => this.#hover(event));
    this.#canvas.addEventListener("pointerleave", () => (this.#tip.hidden = true));
  }

  /** @param {Scene} scene */
  update(scene) {
    const { weights, event, state, found } = scene;
    const outline = this.#outline(weights, event, -1, state.inverted, state.inlined, state.recursion);
    const [old, zoomed] = [this.#shown, outline.follow(state.zoom)];
    this.#shown = { scene, outline, zoomed };
    const cursor = this.#cursor && outline.follow(this.#cursor.path());
    this.#cursor = cursor?.id === state.function ? cursor : null;
    this.toolbar.update(state);
    this.zoomOut.hidden = !zoomed.parent;
    this.#tip.hidden = true;
    fill(this.toolbar.status, found && `${percent(weights.sumOf(event, found.nodes).count, scene.sum.count)} is under what the search finds`);
    fill(this.#readout, scene.sum.samples === 0 ? scene.whyEmpty : this.#cursor ? this.#describe(this.#cursor) : HINT);
    this.#draw();
    if (old?.zoomed.depth !== zoomed.depth || old.outline.isUpward !== outline.isUpward) {
      this.#scroller.scrollTop = (zoomed.depth - 3) * BOX_HEIGHT;
    }
  }

  #draw() {
    if (!this.#shown || !this.element.isConnected) return;
    const { scene, outline, zoomed } = this.#shown;
    const { clientWidth: width, clientHeight: height } = this.#scroller;
    this.#rows = this.#layOut(outline, zoomed, width);
    this.#sheet.style.height = `${Math.max((this.#rows.length + 1) * BOX_HEIGHT, height)}px`;
    const top = this.#scroller.scrollTop;
    const context = freshCanvas(this.#canvas, width, height);
    context.translate(0, -top);
    const inSight = this.#rows.slice(Math.floor(top / BOX_HEIGHT), Math.ceil((top + height) / BOX_HEIGHT));
    drawBoxes(context, scene, inSight.flat(), { zoomed, cursor: this.#cursor });
  }

  /** @param {Branch} branch */
  #describe(branch) {
    if (!this.#shown) return [];
    const { scene, outline } = this.#shown;
    const { stacks, sum } = scene;
    const facts = [
      `${percent(branch.count, sum.count)} (${describeWeight(branch, scene.events[scene.event])})`,
      !outline.isUpward && `self ${percent(outline.own(branch).count, sum.count)}`,
      stacks.siteIsInlined[branch.site] && "inlined",
      stacks.moduleName(branch.id),
    ];
    return [el("strong", {}, stacks.functions[branch.id] ?? "all samples"), el("span", {}, facts.filter(Boolean).join(" · "))];
  }

  /** @param {MouseEvent} event */
  #branchAt({ offsetX, offsetY }) {
    const row = this.#rows[Math.floor((offsetY + this.#scroller.scrollTop) / BOX_HEIGHT)];
    return row?.find(({ left, width }) => offsetX >= left && offsetX < left + width)?.branch ?? null;
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    const branch = this.#branchAt(event);
    this.#tip.hidden = !branch;
    if (!branch) return;
    const { offsetWidth, offsetHeight, style } = fill(this.#tip, this.#describe(branch));
    const isLow = event.clientY + offsetHeight + 24 > innerHeight;
    style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - offsetWidth - 8))}px`;
    style.top = `${event.clientY + (isLow ? -offsetHeight - 12 : 18)}px`;
  }

  /** @param {Branch | null} branch */
  #select(branch) {
    this.#cursor = branch;
    this.app.adjust({ function: branch?.id ?? -1 });
  }

  /** @param {string} key */
  #press(key) {
    if (!this.#shown) return false;
    const { zoomed } = this.#shown;
    if (key === "Enter" || key === "Escape") {
      this.app.go({ zoom: (key === "Enter" && (this.#cursor ?? zoomed).path()) || [] });
      return true;
    }
    const boxOf = (/** @type {Branch} */ wanted) => this.#rows[wanted.depth]?.findIndex(({ branch }) => branch === wanted) ?? -1;
    const at = this.#cursor && boxOf(this.#cursor) >= 0 ? this.#cursor : zoomed;
    /** @type {Record<string, Branch | null | undefined>} */
    const moves = {
      ArrowUp: at.parent,
      ArrowDown: this.#rows[at.depth + 1]?.find(({ branch }) => branch.parent === at)?.branch,
      ArrowLeft: this.#rows[at.depth][boxOf(at) - 1]?.branch,
      ArrowRight: this.#rows[at.depth][boxOf(at) + 1]?.branch,
    };
    if (!(key in moves)) return false;
    const next = moves[key] ?? at;
    const [top, { scrollTop, clientHeight }] = [next.depth * BOX_HEIGHT, this.#scroller];
    this.#scroller.scrollTop = Math.min(top, Math.max(scrollTop, top + 3 * BOX_HEIGHT - clientHeight));
    this.#select(next);
    return true;
  }
}

/** @file A tree as a flame graph. Its root is at the top, so that deep stacks scroll as text does. */

import { memo } from "#page/model/memo.js";
import { el, fill, freshCanvas } from "#page/parts/dom.js";
import { BOX_HEIGHT, drawBoxes, layOut } from "#page/parts/flame-boxes.js";

/** @import { Labels } from "#page/model/labels.js" */
/** @import { Branch, Tree } from "#page/model/outline.js" */
/** @import { Box } from "#page/parts/flame-boxes.js" */

/**
 * @typedef {object} Drawing
 * @property {Tree} tree
 * @property {number[]} zoom The path to the box that fills the width.
 * @property {Labels} labels
 * @property {(branch: Branch) => string} nameOf
 * @property {(branch: Branch) => [colour: string, opacity: number]} fillOf The colour is a property of the theme.
 * @property {(branch: Branch) => (string | false)[]} factsOf
 * @property {(branch: Branch) => boolean} isSelected
 * @property {() => Branch | null} findSelected
 * @property {{isFound: (branch: Branch) => boolean, leadsOn: (branch: Branch) => boolean} | null} search
 * @property {string | false} whyEmpty
 */

const HINT = "Click to select, and double-click to zoom. The arrows and Enter do the same.";

export class FlameGraph {
  #canvas = el("canvas");
  #sheet = el("div", {}, this.#canvas);
  #readout = el("div", { class: "readout", role: "status" });
  #tip = el("div", { class: "tip", hidden: "" });
  #scroller;
  #layOut = memo(layOut);
  /** @type {{drawing: Drawing, zoomed: Branch} | null} */
  #shown = null;
  /** @type {Box[][]} */
  #rows = [];
  /** @type {Branch | null} Always a box of what is selected, or the root. */
  #cursor = null;

  /**
   * @param {string} label
   * @param {{select: (branch: Branch | null) => void, zoom: (path: number[]) => void}} actions
   */
  constructor(label, actions) {
    this.actions = actions;
    this.#scroller = el("div", { class: "flame", tabindex: 0, role: "application", "aria-label": label }, this.#sheet);
    this.element = el("div", { class: "view" }, this.#scroller, this.#readout, this.#tip);
    this.#scroller.addEventListener("scroll", () => this.#draw());
    new ResizeObserver(() => requestAnimationFrame(() => this.#draw())).observe(this.#scroller);
    this.#scroller.addEventListener("keydown", (event) => !event.altKey && this.#press(event.key) && event.preventDefault());
    this.#canvas.addEventListener("click", (event) => this.#select(this.#branchAt(event)));
    this.#canvas.addEventListener("dblclick", () => this.#press("Enter"));
    this.#canvas.addEventListener("pointermove", (event) => this.#hover(event));
    this.#canvas.addEventListener("pointerleave", () => (this.#tip.hidden = true));
  }

  get isZoomed() {
    return Boolean(this.#shown?.zoomed.parent);
  }

  /** @param {Drawing} drawing */
  show(drawing) {
    const { tree, zoom, isSelected, findSelected, whyEmpty } = drawing;
    const [old, zoomed] = [this.#shown, tree.follow(zoom)];
    this.#shown = { drawing, zoomed };
    const cursor = this.#cursor && tree.follow(this.#cursor.path());
    const isInSight = (/** @type {Branch | null} */ branch) => branch?.path().every((id, depth) => depth >= zoomed.depth || id === zoom[depth]);
    this.#cursor = cursor && isSelected(cursor) ? cursor : ([findSelected()].find(isInSight) ?? null);
    this.#tip.hidden = true;
    fill(this.#readout, whyEmpty || (this.#cursor ? this.#describe(this.#cursor) : HINT));
    this.#draw();
    if (old?.zoomed.depth !== zoomed.depth || old.drawing.tree.isUpward !== tree.isUpward) {
      this.#scroller.scrollTop = (zoomed.depth - 3) * BOX_HEIGHT;
    }
  }

  #draw() {
    if (!this.#shown || !this.element.isConnected) return;
    const { drawing, zoomed } = this.#shown;
    const { clientWidth: width, clientHeight: height } = this.#scroller;
    this.#rows = this.#layOut(drawing.tree, zoomed, width);
    this.#sheet.style.height = `${Math.max((this.#rows.length + 1) * BOX_HEIGHT, height)}px`;
    const top = this.#scroller.scrollTop;
    const context = freshCanvas(this.#canvas, width, height);
    context.translate(0, -top);
    const inSight = this.#rows.slice(Math.max(Math.floor(top / BOX_HEIGHT) - 1, 0), Math.ceil((top + height) / BOX_HEIGHT));
    drawBoxes(context, drawing, inSight.flat(), { zoomed, cursor: this.#cursor });
  }

  /** @param {Branch} branch */
  #describe(branch) {
    if (!this.#shown) return [];
    const { nameOf, factsOf } = this.#shown.drawing;
    return [el("strong", {}, nameOf(branch)), el("span", {}, factsOf(branch).filter(Boolean).join(" · "))];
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
    this.actions.select(branch);
  }

  /** @param {string} key */
  #press(key) {
    if (!this.#shown) return false;
    const { zoomed } = this.#shown;
    if (key === "Enter" || key === "Escape") {
      this.actions.zoom(key === "Enter" ? (this.#cursor ?? zoomed).path() : []);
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

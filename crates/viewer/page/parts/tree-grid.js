/** @file An outline as rows that open and close. */

import { leadsToMatch } from "#page/model/search.js";
import { BAR_WIDTH, bar, describeKinds, functionName } from "#page/parts/cells.js";
import { el } from "#page/parts/dom.js";
import { Grid } from "#page/parts/grid.js";

/** @import { Branch, Outline } from "#page/model/outline.js" */
/** @import { Scene } from "#page/model/scene.js" */
/** @import { Column } from "#page/parts/grid.js" */

const INDENT = 12;
/** A branch's heaviest child starts open if it has this much of the whole. */
const HOT_SHARE = 0.1;
const MAX_ROWS_OPENED_BY_SEARCH = 2000;

export class TreeGrid {
  /** @type {{scene: Scene, outline: Outline} | null} */
  #shown = null;
  /** @type {Branch[]} */
  #rows = [];
  /** @type {Map<Branch, boolean>} What the user has opened or closed. */
  #choices = new Map();
  /** @type {Set<Branch>} */
  #open = new Set();
  /** @type {Branch | null} */
  #cursor = null;

  /**
   * @param {string} title
   * @param {{select?: (id: number) => void, open: (id: number) => void}} actions
   */
  constructor(title, { select, open }) {
    this.title = title;
    /** @type {Grid<Branch>} */
    this.grid = new Grid(
      title,
      {
        select: (branch) => {
          this.#cursor = branch;
          const { element } = this.grid;
          element.scrollLeft = branch.depth * INDENT - (element.clientWidth - 2 * BAR_WIDTH) / 2;
          select?.(branch.id);
        },
        open: (branch) => open(branch.id),
        press: (key, branch) => this.#press(key, branch),
      },
      "treegrid",
    );
    this.element = this.grid.element;
  }

  /**
   * @param {Scene} scene
   * @param {Outline} outline
   * @param {string} empty
   */
  show(scene, outline, empty) {
    const old = this.#shown?.outline;
    if (this.#shown?.scene.state.search !== scene.state.search) this.#choices.clear();
    if (old !== outline) {
      // The same tree under other filters keeps its shape.
      const isAlike = old?.root.id === outline.root.id && old.isUpward === outline.isUpward;
      const twin = (/** @type {Branch | null} */ branch) => {
        const found = isAlike && branch && outline.follow(branch.path());
        return found && found.depth === branch.depth ? found : null;
      };
      const choices = [...this.#choices].map(([branch, isOpen]) => /** @type {const} */ ([twin(branch) ?? outline.root, isOpen]));
      [this.#choices, this.#cursor] = [new Map(choices), twin(this.#cursor)];
    }
    this.#shown = { scene, outline };
    this.empty = empty;
    const hasMoved = outline.root.id < 0 && (this.#cursor?.id ?? -1) !== scene.state.function;
    if (hasMoved) this.#cursor = outline.find(scene.state.function);
    for (let above = hasMoved ? this.#cursor?.parent : null; above; above = above.parent) this.#choices.set(above, true);
    this.#layOut();
    if (hasMoved && this.#cursor) this.grid.reveal(undefined, true);
  }

  removeHighlight() {
    this.#cursor = null;
    this.#layOut();
  }

  #layOut() {
    if (!this.#shown) return;
    const { scene, outline } = this.#shown;
    const { root } = outline;
    // In the whole tree, a search keeps the paths to the functions that it finds, and all beyond those.
    const found = root.id < 0 && scene.found;
    const leadsOn = found && leadsToMatch(outline, found);
    [this.#rows, this.#open] = [[], new Set()];
    const toVisit = outline.children(root).toReversed();
    for (let branch; (branch = toVisit.pop()); ) {
      if (leadsOn && !leadsOn(branch) && !branch.path().some((id) => found.functions[id])) continue;
      this.#rows.push(branch);
      const startsOpen = leadsOn
        ? this.#rows.length < MAX_ROWS_OPENED_BY_SEARCH && leadsOn(branch)
        : branch.count >= HOT_SHARE * root.count && branch.parent?.children?.[0] === branch;
      if (!(this.#choices.get(branch) ?? startsOpen)) continue;
      this.#open.add(branch);
      for (const child of outline.children(branch).toReversed()) toVisit.push(child);
    }
    this.grid.show({
      rows: this.#rows,
      columns: this.#columns(scene, outline),
      empty: this.empty ?? "",
      cursor: this.#cursor ? this.#rows.indexOf(this.#cursor) : -1,
      attributes: (branch) => ({
        "aria-level": branch.depth,
        "aria-expanded": outline.children(branch).length > 0 && String(this.#open.has(branch)),
        class: scene.found?.functions[branch.id] && "found",
      }),
    });
  }

  /**
   * @param {Scene} scene
   * @param {Outline} outline
   * @returns {Column<Branch>[]}
   */
  #columns(scene, outline) {
    const { stacks } = scene;
    const figure = { width: BAR_WIDTH, isPinned: true };
    const hint = outline.root.id < 0 ? undefined : "Shares are of the selected function's total";
    const name = (/** @type {Branch} */ branch) => {
      const twisty = el("span", { class: "twisty", "--indent": `${(branch.depth - 1) * INDENT}px` });
      twisty.addEventListener("click", (event) => {
        event.stopPropagation();
        this.#setOpen(branch, !this.#open.has(branch));
      });
      const remark = stacks.siteIsInlined[branch.site] ? "inlined" : describeKinds(outline, branch) || stacks.moduleName(branch.id);
      return [twisty, functionName(stacks, stacks.functions[branch.id]), el("span", { class: "remark" }, remark)];
    };
    const deepest = this.#rows.reduce((most, branch) => Math.max(most, branch.depth), 0);
    /** @type {Column<Branch>[]} */
    const columns = [
      { ...figure, key: "total", title: "Total", hint, cell: (branch) => bar(scene, branch, outline.root, "total") },
      { ...figure, key: "self", title: "Self", hint, cell: (branch) => bar(scene, outline.own(branch), outline.root) },
      { key: "name", title: this.title, width: 420 + deepest * INDENT, grows: true, isText: true, cell: name },
    ];
    return columns.filter(({ key }) => key !== "self" || !outline.isUpward);
  }

  /**
   * @param {Branch} branch
   * @param {boolean} isOpen
   */
  #setOpen(branch, isOpen) {
    this.#choices.set(branch, isOpen);
    this.#layOut();
  }

  /**
   * @param {string} key
   * @param {Branch} branch
   */
  #press(key, branch) {
    const isOpen = this.#open.has(branch) && Boolean(branch.children?.length);
    if (key === "ArrowRight" && isOpen) this.grid.moveTo(this.#rows.indexOf(branch) + 1);
    else if (key === "ArrowRight") this.#setOpen(branch, true);
    else if (key === "ArrowLeft" && isOpen) this.#setOpen(branch, false);
    else if (key === "ArrowLeft" && branch.depth > 1) this.grid.moveTo(this.#rows.findIndex((row) => row === branch.parent));
    return key === "ArrowRight" || key === "ArrowLeft";
  }
}

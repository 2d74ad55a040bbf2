/** @file Shows that the page is waiting, and what has gone wrong. */

import { button, el } from "#page/parts/dom.js";

let pending = 0;

/** @param {unknown} error */
export function showFailure(error) {
  const text = error instanceof Error ? error.message : String(error);
  const banner = el("div", { class: "failure", role: "alert" }, el("span", {}, text));
  banner.append(button("Dismiss", () => banner.remove()));
  document.querySelector(".failure")?.remove();
  document.body.append(banner);
}

/** @param {Promise<unknown>} work */
export function during(work) {
  pending++;
  document.body.toggleAttribute("data-busy", true);
  work.catch(showFailure).finally(() => document.body.toggleAttribute("data-busy", --pending > 0));
}

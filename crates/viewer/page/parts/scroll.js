/** @file How far a view's parts are scrolled. A browser forgets that when they leave the page. */

/** @param {HTMLElement} view */
function scrollers(view) {
  return [view, ...view.querySelectorAll("[tabindex='0']")];
}

/** @param {HTMLElement} view */
export function offsetsOf(view) {
  return scrollers(view).map(({ scrollLeft, scrollTop }) => [scrollLeft, scrollTop]);
}

/**
 * @param {HTMLElement} view
 * @param {number[][]} offsets
 */
export function scrollTo(view, offsets) {
  scrollers(view).slice(0, offsets.length).forEach((element, index) => {
    element.scrollTo(offsets[index][0], offsets[index][1]);
    // The browser's own event comes only after a frame without the rows.
    element.dispatchEvent(new Event("scroll"));
  });
}

/** @file Keeps the page still while a button is down. A click is lost if its element goes away. */

const ENDS = ["pointerup", "pointercancel", "pointermove", "keydown", "blur"];

let released = Promise.resolve();

/** Resolves once any click that is under way has been delivered. */
export function clickDelivered() {
  return released;
}

export function watchPointer() {
  addEventListener("pointerdown", ({ target }) => {
    // Its list opens outside the page, which then hears of no release.
    if (target instanceof Element && target.closest("select")) return;
    released = new Promise((resolve) => {
      const pressed = new AbortController();
      const end = (/** @type {Event} */ event) => {
        if (event instanceof PointerEvent && event.type === "pointermove" && event.buttons) return;
        pressed.abort();
        setTimeout(resolve);
      };
      for (const type of ENDS) addEventListener(type, end, { signal: pressed.signal });
    });
  });
}

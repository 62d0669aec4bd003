// What is going on, or what went wrong.

import { $ } from "./dom.js";
import { openView, viewOf } from "./views.js";

const awaited = new Map();
const isWithin = (inner, outer) => inner.startsWith(`${outer}/`);
const alertOf = (place) => (viewOf(place.split("/")[0]) ?? openView()).querySelector("[role=alert]");

/**
 * Gives the outcome of `load` to `show`, which fills a `place` such as "page" or "page/outline".
 * The latest attempt at a place wins, and none is made within a place that is about to be replaced.
 */
export async function attempt(place, activity, load, show, onFailure) {
  if ([...awaited.keys()].some((other) => isWithin(place, other))) return;
  const own = { activity };
  abandon(place);
  awaited.set(place, own);
  showProgress();
  try {
    const outcome = await load();
    if (awaited.get(place) === own) show?.(outcome);
  } catch (error) {
    if (awaited.get(place) !== own) return;
    onFailure?.();
    showProblem(error, place);
  } finally {
    if (awaited.get(place) === own) awaited.delete(place);
    showProgress();
  }
}

export function abandon(place) {
  for (const other of awaited.keys()) if (other === place || isWithin(other, place)) awaited.delete(other);
  alertOf(place).textContent = "";
  showProgress();
}

function showProgress() {
  $("progress").textContent = [...awaited.values()].at(-1)?.activity ?? "";
  document.body.dataset.awaited = [...awaited.keys()].join(" ");
}

export function showProblem(error, place = "") {
  alertOf(place).textContent = error.message;
  alertOf(place).scrollIntoView({ block: "nearest" });
}

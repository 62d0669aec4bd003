// What is going on, or what went wrong.

import { $ } from "./dom.js";

const awaited = new Map();
const isWithin = (inner, outer) => inner.startsWith(`${outer}/`);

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
    showProblem(error);
  } finally {
    if (awaited.get(place) === own) awaited.delete(place);
    showProgress();
  }
}

function abandon(place) {
  for (const other of awaited.keys()) if (other === place || isWithin(other, place)) awaited.delete(other);
  $("problem").textContent = "";
}

function showProgress() {
  $("progress").textContent = [...awaited.values()].at(-1)?.activity ?? "";
  document.body.dataset.awaited = [...awaited.keys()].join(" ");
}

export function showProblem(error) {
  $("problem").textContent = error.message;
  $("problem").scrollIntoView({ block: "nearest" });
}

// What is going on, or what went wrong.

import { $ } from "./dom.js";

let latest = null;

/** Gives the outcome of `load` to `show`, unless the user has asked for something else meanwhile. */
export async function attempt(activity, load, show, onFailure) {
  const own = (latest = Symbol());
  $("problem").textContent = "";
  $("progress").textContent = activity;
  try {
    const outcome = await load();
    if (own === latest) show?.(outcome);
  } catch (error) {
    if (own !== latest) return;
    onFailure?.();
    showProblem(error);
  } finally {
    if (own === latest) $("progress").textContent = "";
  }
}

export function showProblem(error) {
  $("problem").textContent = error.message;
  $("problem").scrollIntoView({ block: "nearest" });
}

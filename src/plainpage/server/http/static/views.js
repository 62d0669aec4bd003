// The switch between reading a page and asking a site. Each view keeps its own form and result.

import { $ } from "./dom.js";
import { keepResult, keptResult } from "./kept.js";

export const viewOf = (name) => $(`${name}-view`);
export const openView = () => document.querySelector(".view:not([hidden])");

export function showView(name) {
  for (const choice of $("views").elements) {
    choice.checked = choice.value === name;
    viewOf(choice.value).hidden = !choice.checked;
  }
  keepResult("view", name);
  viewOf(name).dispatchEvent(new Event("open"));
}

$("views").addEventListener("change", (event) => showView(event.target.value));
showView(keptResult("view") ?? "page");

// The start. Only page.js and ask.js ask for anything that costs a credit, and only on the user's action.

import { restoreAnswer } from "./ask.js";
import { $, onSubmit } from "./dom.js";
import { hidePage, restorePage } from "./page.js";
import { attempt, showProblem } from "./progress.js";
import { checkKey, connect } from "./server.js";
import { openView, showView } from "./views.js";

onSubmit($("key-form"), () => {
  attempt("key", "Checking the key…", checkKey, () => {
    for (const alert of document.querySelectorAll("[role=alert]")) alert.textContent = "";
    openView().querySelector(".main").focus();
  });
});
$("home").addEventListener("click", (event) => {
  event.preventDefault();
  showView("page");
  hidePage();
});

// A reply can come between the two clicks of a double click, or while Enter is held down.
// The repeat would then pay again, or for whatever has moved under the pointer.
for (const type of ["click", "keydown"]) {
  document.addEventListener(type, (event) => {
    const isRepeat = event.key === "Enter" ? event.repeat : event.detail > 1 && event.target.closest("button");
    if (!isRepeat) return;
    event.preventDefault();
    event.stopPropagation();
  }, { capture: true });
}

connect().catch(showProblem);
restorePage();
restoreAnswer();

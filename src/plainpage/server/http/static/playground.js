// What each of the user's actions does. Only these ask for anything that costs a credit.

import { $, count, onSubmit, size } from "./dom.js";
import { markOpenPart, showOutline, showParts } from "./parts.js";
import { attempt, showProblem } from "./progress.js";
import { Reading } from "./reading.js";
import { checkKey, connect } from "./server.js";
import { choose, onFiles, source } from "./source.js";
import { showChunks, showReply } from "./viewer.js";

const WHOLE = { name: "", options: {} };
let shown = null;
let shownPart = WHOLE;
let requested = null;

function read(from, isFresh = false) {
  // A reading that is under way, or on the screen already, is not paid for again.
  const isUsable = (reading) => reading?.isOf(from) && !(isFresh && reading === shown);
  const reading = (requested = [requested, shown].find(isUsable) ?? new Reading(from, isFresh));
  const show = (reply) => {
    $("result").hidden = false;
    showSummary(from, reply, reading === shown);
    if (reading !== shown) showParts(reply, from.main, openPart);
    shown = reading;
    markUnapplied();
    showPart(WHOLE, reply);
  };
  // Another page's content below an error would pass for this one's.
  const hideOther = () => ($("result").hidden ||= !shown.isOf(from));
  attempt("Reading…", () => reading.whole(), show, hideOther);
}

// Ticking the box must not cost a credit, so it says that the result is still the old one.
function markUnapplied() {
  $("unapplied").hidden = !shown || shown.source.main === $("main").checked;
}

function showSummary(from, reply, isRepeat) {
  const bytes = new Blob([reply.content]).size;
  const saved = Math.floor(100 * (1 - bytes / reply.source_bytes));
  $("title").textContent = reply.title ?? from.file?.name ?? reply.final_url;
  $("facts").textContent = [
    `${size(reply.source_bytes)} → ${size(bytes)} of Markdown${saved > 0 ? `, ${saved}% saved` : ""}`,
    count(reply.words, "word"),
    isRepeat ? "shown again, with no new request" : `${reply.took_ms} ms${reply.cached ? ", from the cache" : ""}`,
  ].join(" · ");
  $("refresh").hidden = Boolean(from.file);
}

function openPart(part) {
  const load = () => (part === WHOLE ? shown.whole() : shown.get(part.options));
  attempt("Reading…", load, (reply) => {
    showPart(part, reply);
    $("viewer").scrollIntoView({ block: "nearest" });
  });
}

function showPart(part, reply) {
  shownPart = part;
  $("showing").hidden = part === WHOLE;
  $("part-name").textContent = `${part.name} · ${count(reply.chars, "character")}`;
  markOpenPart(part.options.section);
  showReply(shown, part.options, reply);
}

const readFiles = (files) => choose(files).then(() => read(source()), showProblem);

async function sample() {
  const response = await fetch("/static/sample.html").catch(() => null);
  if (!response?.ok) throw new Error("The server did not send the sample. Check that it is running.");
  return [new File([await response.blob()], "sample.html")];
}

onFiles(readFiles);
onSubmit($("form"), () => read(source()));
onSubmit($("key-form"), () => attempt("Checking the key…", checkKey, () => $("read").focus()));
onSubmit($("focus-form"), () => {
  const focus = $("focus").value.trim();
  if (focus) openPart({ name: `Focus: ${focus}`, options: { focus } });
});
onSubmit($("chunk-form"), () => {
  const options = { ...shownPart.options, format: "chunks", chunk_size: $("chunk-size").valueAsNumber };
  attempt("Splitting…", () => shown.get(options), (reply) => showChunks(options, reply));
});
$("try-sample").addEventListener("click", () => attempt("Reading…", sample, readFiles));
$("refresh").addEventListener("click", () => read({ ...shown.source, main: $("main").checked }, true));
$("main").addEventListener("change", markUnapplied);
$("show-outline").addEventListener("click", () => {
  attempt("Reading the outline…", () => shown.get({ outline: true }), (reply) => showOutline(reply, openPart));
});
$("show-whole").addEventListener("click", () => {
  openPart(WHOLE);
  document.querySelector("[role=tab][aria-selected=true]").focus();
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

// What each of the user's actions on a page does.

import { $, count, onSubmit, size } from "./dom.js";
import { keepResult, keptResult } from "./kept.js";
import { markOpenPart, showOutline, showParts } from "./parts.js";
import { attempt, showProblem } from "./progress.js";
import { Reading } from "./reading.js";
import { onFiles, opened, sample, showSource, source } from "./source.js";
import { focusContent, showChunks, showPageTab, showReply } from "./viewer.js";
import { showView } from "./views.js";

const WHOLE = { name: "", options: {} };
const OUTLINE = { outline: true };
const WITHOUT_TEXT = ["NO_TEXT", "JAVASCRIPT_SHELL"];
let shown = null;
let shownPart = WHOLE;
let requested = null;

const keepPage = () => keepResult("page", $("result").hidden ? null : { reading: { ...shown }, part: shownPart });
const optionsOf = (part) => (part.name ? part.options : shown.whole);
const chunkOptions = () => ({ ...shownPart.options, format: "chunks", chunk_size: $("chunk-size").valueAsNumber });

function read(from, { isFresh = false, passage } = {}) {
  // A reading that is under way, or on the screen already, is not paid for again.
  const isUsable = (reading) => reading?.isOf(from) && !(isFresh && reading === shown);
  const reading = (requested = [requested, shown].find(isUsable) ?? new Reading({ source: from, isFresh }));
  const isRepeat = Boolean(reading.known(reading.whole));
  const show = () => {
    showReading(reading, { ...WHOLE, passage }, isRepeat);
    if (passage) showPageTab();
    keepPage();
  };
  // Another page's content below an error would pass for this one's.
  attempt("page", "Reading…", () => reading.get(reading.whole), show, () => shown?.isOf(from) || hidePage());
}

/** From elsewhere than the form, which is made to agree. */
function readSource(from, passage) {
  showView("page");
  showSource(from);
  read(source(), { passage });
}

const readFile = (file) => readSource({ file });

/** With a `passage` of an answer, the page opens at that place. */
export function readUrl(url, passage) {
  readSource({ url }, passage);
  $("read").focus();
}

export function restorePage() {
  const kept = keptResult("page");
  if (!kept) return;
  showSource(kept.reading.source);
  showReading(new Reading(kept.reading), kept.part, true);
}

/** It asks for nothing, and shows all that has been paid for. */
function showReading(reading, part, isRepeat) {
  const reply = reading.known(reading.whole);
  $("result").hidden = false;
  showSummary(reading.source, reply);
  showTiming(reply, isRepeat);
  if (reading !== shown) {
    showParts(reply, reading.source.main, enterPart);
    if (reading.known(OUTLINE)) showOutline(reading.known(OUTLINE), enterPart);
  }
  shown = reading;
  markUnapplied();
  showPart(part);
}

export function hidePage() {
  $("result").hidden = true;
  markUnapplied();
  keepPage();
}

// Ticking the box must not cost a credit, so it says that the result is still the old one.
function markUnapplied() {
  $("unapplied").hidden = $("result").hidden || shown.source.main === $("main").checked;
}

function showSummary(from, reply) {
  const bytes = new Blob([reply.content]).size;
  // A page without text may still have its title as content.
  const words = reply.warning_codes.some((code) => WITHOUT_TEXT.includes(code)) ? 0 : reply.words;
  const saved = words && Math.floor(100 * (1 - bytes / reply.source_bytes));
  $("title").textContent = reply.title ?? from.file?.name ?? reply.final_url;
  $("sizes").textContent = [
    `${size(reply.source_bytes)} → ${bytes ? `${size(bytes)} of Markdown` : "no content"}${saved > 0 ? `, ${saved}% saved` : ""}`,
    words === reply.words && count(words, "word"),
  ].filter(Boolean).join(" · ");
  $("refresh").hidden = Boolean(from.file);
  Object.assign($("next-page"), { hidden: Boolean(from.file) || !reply.next_url, title: reply.next_url });
}

/** Of the user's latest action. */
function showTiming(reply, isRepeat) {
  $("timing").textContent = isRepeat ? "shown again, with no new request" : `${reply.took_ms} ms${reply.cached ? ", from the cache" : ""}`;
}

/** Asks for more of the page that is shown. */
function askFor(place, activity, options, show) {
  const isRepeat = Boolean(shown.known(options));
  attempt(`page/${place}`, activity, () => shown.get(options), (reply) => {
    show(reply);
    showTiming(reply, isRepeat);
    keepPage();
  });
}

function openPart(part, then) {
  askFor("part", "Reading…", optionsOf(part), () => {
    showPart(part);
    $("viewer").scrollIntoView({ block: "nearest" });
    then?.();
  });
}

const enterPart = (part) => openPart(part, focusContent);

function showPart(part) {
  const reply = shown.known(optionsOf(part));
  shownPart = part;
  $("showing").hidden = !part.name;
  $("from-answer").hidden = !part.passage;
  $("part-name").textContent = `${part.name} · ${count(reply.chars, "character")}`;
  markOpenPart(part.options.section);
  showReply(shown, part, reply);
  if (shown.known(chunkOptions())) showChunks(chunkOptions(), shown.known(chunkOptions()));
}

onFiles((files) => opened(files).then(readFile, showProblem));
onSubmit($("form"), () => read(source()));
onSubmit($("focus-form"), () => {
  const focus = $("focus").value.trim();
  if (focus) openPart({ name: `Focus: ${focus}`, options: { focus } });
});
onSubmit($("chunk-form"), () => {
  const options = chunkOptions();
  askFor("part/chunks", "Splitting…", options, (reply) => showChunks(options, reply));
});
$("try-sample").addEventListener("click", () => attempt("sample", "Reading…", sample, readFile));
$("refresh").addEventListener("click", () => {
  showSource({ ...shown.source, main: $("main").checked });
  read(source(), { isFresh: true });
});
$("next-page").addEventListener("click", () => readUrl(shown.known(shown.whole).next_url));
$("main").addEventListener("change", markUnapplied);
$("show-outline").addEventListener("click", () => {
  askFor("outline", "Reading the outline…", OUTLINE, (reply) => {
    showOutline(reply, enterPart);
    $("outline").focus({ preventScroll: true });
  });
});
$("show-whole").addEventListener("click", () => {
  openPart(WHOLE);
  document.querySelector("[role=tab][aria-selected=true]").focus();
});

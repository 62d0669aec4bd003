// The tabs that show one reply, and the curl line that asks for it.

import { showCommand } from "./command.js";
import { WITH_DATA, setsOf, showData } from "./data.js";
import { $, copy, count, element, fill, rove, showWarnings } from "./dom.js";
import { drawFrame, focusFrame } from "./frame.js";
import { keep } from "./kept.js";
import { viewOf } from "./views.js";

const METADATA = [
  "title", "description", "author", "published", "site_name", "lang", "canonical", "image",
  "final_url", "next_url", "status_code", "content_type", "words", "reading_time_min",
];
const tabs = [...document.querySelectorAll("[role=tab]")];
const openPanel = () => $("panels").querySelector(":scope > :not([hidden])");
let view = null;
let canLoadImages = false;

/** `options` are those that picked this part of the reading, and `passage` is where to open it. */
export function showReply(reading, { options, passage }, reply) {
  view = { reading, options, passage, reply, sets: setsOf(reply), chunkOptions: null, opened: new Set() };
  $("data-count").textContent = view.sets.length || "";
  showWarnings($("warnings"), reply.warnings);
  // In pieces, so that the browser lays out only those that are in sight.
  const pieces = reply.content.match(/(?:[^\n]*\n){1,100}|[^\n]+/g) ?? [];
  fill($("markdown"), pieces.map((piece) => element("span", {}, piece)));
  fill($("metadata"), METADATA.filter((name) => (reply[name] ?? null) !== null).map((name) =>
    element("tr", {}, element("th", { scope: "row" }, name), element("td", {}, String(reply[name]))),
  ));
  $("chunks").replaceChildren();
  $("chunk-count").textContent = "The size is in characters. Each chunk is valid Markdown, with a source to cite.";
  $("panel-page").replaceChildren();
  showPanel();
}

export function showChunks(options, reply) {
  view.chunkOptions = options;
  showWarnings($("warnings"), [...view.reply.warnings, ...reply.warnings]);
  $("chunk-count").textContent = `${count(reply.chunks.length, "chunk")} of at most ${count(options.chunk_size, "character")}`;
  fill($("chunks"), reply.chunks.map(({ headings, text, url }, index) => {
    const name = element("strong", {}, `${index + 1}. ${headings.join(" › ")}`);
    const length = element("small", {}, count([...text].length, "char"));
    const header = element("header", {}, name, length, element("small", {}, citation(url ?? "")));
    return element("li", {}, header, element("pre", {}, text));
  }));
  showControls();
}

/** Of most uploaded files, the server knows only the place within them. */
function citation(url) {
  const { file } = view.reading.source;
  return file && /^(#|$)/.test(url) ? file.name + url.replace(/^#page=/, ", page ") : url;
}

/** Only that tab can show a passage's place. Call it after `showReply`. */
export function showPageTab() {
  $("tab-page").focus({ preventScroll: true });
  selectTab($("tab-page"));
  $("viewer").scrollIntoView({ block: "nearest" });
}

/** Call it after `showReply`. */
export function focusContent() {
  const options = { preventScroll: true, focusVisible: document.activeElement.matches(":focus-visible") };
  const frame = openPanel().querySelector("iframe");
  if (frame) focusFrame(frame, options);
  else openPanel().focus(options);
}

function showPanel() {
  const panel = openPanel();
  // A hidden panel cannot be scrolled or drawn, so that waits until it is first shown.
  if (!view.opened.has(panel) && panel.checkVisibility()) {
    view.opened.add(panel);
    panel.scrollTo(0, 0);
    if (panel === $("panel-page")) drawPage(false);
    if (panel === $("panel-data")) showData(view.sets, $("title").textContent);
  }
  showControls();
}

function showControls() {
  const more = { "panel-chunks": view.chunkOptions, "panel-data": WITH_DATA }[openPanel().id];
  showCommand($("command"), view.reading.request({ ...view.options, ...more }));
  $("load-images").hidden = $("panel-page").hidden || !canLoadImages;
}

function drawPage(withImages) {
  canLoadImages = drawFrame($("panel-page"), view.reply.html, withImages, view.passage) && !withImages;
}

function selectTab(chosen) {
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", tab === chosen);
    $(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  showPanel();
}

keep($("chunk-size"));
viewOf("page").addEventListener("open", () => view && showPanel());
rove(tabs[0].parentElement);
for (const tab of tabs) {
  tab.addEventListener("focus", () => selectTab(tab));
  tab.addEventListener("click", () => tab.focus()); // Safari does not focus a button that is clicked.
}
$("load-images").addEventListener("click", () => {
  drawPage(true);
  showControls();
  $("tab-page").focus();
});
$("copy-markdown").addEventListener("click", (event) => copy(event.target, view.reply.content));
$("copy-curl").addEventListener("click", (event) => copy(event.target, $("curl").textContent));

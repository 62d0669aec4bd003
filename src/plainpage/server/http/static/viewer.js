// The tabs that show one reply, and the curl line that asks for it.

import { $, copy, count, element, fill } from "./dom.js";
import { drawFrame } from "./frame.js";
import { needsKey } from "./server.js";

const METADATA = [
  "title", "description", "author", "published", "site_name", "lang", "canonical", "image",
  "final_url", "status_code", "content_type", "words", "reading_time_min",
];
const tabs = [...document.querySelectorAll("[role=tab]")];
let view = null;
let canLoadImages = false;

/** `options` are those that picked this part of the reading. */
export function showReply(reading, options, reply) {
  view = { reading, options, reply, chunkOptions: null, opened: new Set() };
  showWarnings(reply.warnings);
  // In pieces, so that the browser lays out only those that are in sight.
  const pieces = reply.content.match(/(?:[^\n]*\n){1,100}|[^\n]+/g) ?? [];
  fill($("markdown"), pieces.map((piece) => element("span", {}, piece)));
  fill($("metadata"), METADATA.filter((name) => reply[name] !== null).map((name) =>
    element("tr", {}, element("th", { scope: "row" }, name), element("td", {}, String(reply[name]))),
  ));
  $("chunks").replaceChildren();
  $("chunk-count").textContent = "The size is in characters. Each chunk is valid Markdown, with a source to cite.";
  $("panel-page").replaceChildren();
  showPanel();
}

export function showChunks(options, reply) {
  view.chunkOptions = options;
  showWarnings([...view.reply.warnings, ...reply.warnings]);
  $("chunk-count").textContent = `${count(reply.chunks.length, "chunk")} of at most ${count(options.chunk_size, "character")}`;
  fill($("chunks"), reply.chunks.map(({ headings, text, url }, index) => {
    const name = element("strong", {}, `${index + 1}. ${headings.join(" › ")}`);
    const length = element("small", {}, count([...text].length, "char"));
    const header = element("header", {}, name, length, url ? element("small", {}, url) : "");
    return element("li", {}, header, element("pre", {}, text));
  }));
  showControls();
}

function showWarnings(warnings) {
  fill($("warnings"), [...new Set(warnings)].map((warning) => element("li", {}, warning)));
}

function showPanel() {
  const panel = $("panels").querySelector(":scope > :not([hidden])");
  // A hidden panel cannot be scrolled or drawn, so that waits until it is first shown.
  if (!view.opened.has(panel)) {
    view.opened.add(panel);
    panel.scrollTo(0, 0);
    if (panel === $("panel-page")) drawPage(false);
  }
  showControls();
}

function showControls() {
  const options = (!$("panel-chunks").hidden && view.chunkOptions) || view.options;
  $("curl").textContent = view.reading.curl(options);
  $("curl-file-note").hidden = !view.reading.source.file;
  $("curl-key-note").hidden = !needsKey();
  $("load-images").hidden = $("panel-page").hidden || !canLoadImages;
}

function drawPage(withImages) {
  canLoadImages = drawFrame($("panel-page"), view.reply.html, withImages) && !withImages;
}

function selectTab(chosen) {
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    $(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  chosen.focus();
  showPanel();
}

tabs.forEach((tab, index) => {
  tab.addEventListener("click", () => selectTab(tab));
  tab.addEventListener("keydown", (event) => {
    const next = { ArrowRight: index + 1, ArrowLeft: index - 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    selectTab(tabs.at(next % tabs.length));
  });
});
$("load-images").addEventListener("click", () => {
  drawPage(true);
  showControls();
  $("tab-page").focus();
});
$("copy-markdown").addEventListener("click", (event) => copy(event.target, view.reply.content));
$("copy-curl").addEventListener("click", (event) => copy(event.target, $("curl").textContent));

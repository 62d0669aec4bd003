// A page's content, in a frame that runs none of the page's scripts and loads nothing until it is asked to.

import { count, element, parse } from "./dom.js";
import { inside, watchDrags } from "./inside.js";
import { markPassage } from "./passage.js";

const BLOCKS_A_GROUP = 200;
const { nonce } = document.querySelector("script");

/**
 * Call it while `panel` is visible: Chromium may never paint a frame that was loaded out of sight.
 * Returns whether there are images to load.
 */
export function drawFrame(panel, html, withImages, passage) {
  const page = parse(html.trim() || '<p class="note">There is no content to show.</p>');
  const hasImages = page.querySelector("img[src^='http']") !== null;
  if (passage) markPassage(page, passage);
  mendLinks(page);
  for (const image of page.querySelectorAll(withImages ? "img:not([src^='http'])" : "img")) {
    image.replaceWith(element("span", { className: "image" }, image.alt ? `[Image: ${image.alt}]` : "[Image]"));
  }
  for (const table of page.querySelectorAll("table")) wrapTable(table);
  for (const list of page.querySelectorAll("ol")) {
    const highest = [...list.children].reduce((most, item) => Math.max(most, item.value), list.children.length);
    list.style.setProperty("--digits", String(highest).length);
  }
  for (const rule of page.querySelectorAll("hr[id^='page-']")) rule.dataset.page = rule.id.replace("page-", "");

  const images = withImages ? "http: https:" : "'none'";
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'unsafe-inline'; img-src ${images}`;
  // A new frame each time, since loading into an old one adds to the browser's history.
  const frame = element("iframe", {
    title: "The page's content",
    // Without allow-same-origin, the page's links and images cannot call a keyless server.
    sandbox: "allow-scripts allow-popups allow-popups-to-escape-sandbox",
    srcdoc: `<!doctype html><meta http-equiv="Content-Security-Policy" content="${policy}">
      <base target="_blank"><style>${styles()}</style><script nonce="${nonce}">${watchDrags} (${inside})()</script>
      <article dir="auto" tabindex="0">${grouped(page)}</article>`,
  });
  const note = element("p", { className: "busy", role: "status" }, withImages ? "Loading images…" : "Drawing the page…");
  frame.addEventListener("load", () => note.remove());
  panel.replaceChildren(frame, note);
  return hasImages;
}

/** For a frame that has just been drawn. `options` are those of `focus`. */
export function focusFrame(frame, options) {
  const opener = document.activeElement;
  frame.addEventListener("load", () => {
    if (document.activeElement !== opener) return; // The user has moved on.
    frame.focus(options);
    frame.contentWindow.postMessage(options, "*");
  });
}

/** As `watchDrags`, for this window and the frame. */
export function watchAllDrags(report) {
  watchDrags(report);
  addEventListener("message", ({ source, data }) => {
    if (source && source === document.querySelector("iframe")?.contentWindow) report(data);
  });
}

/** The note shows only while the table is wider than the frame. */
function wrapTable(table) {
  const widthOf = (row) => [...row.cells].reduce((width, cell) => width + cell.colSpan, 0);
  const columns = count([...table.rows].reduce((most, row) => Math.max(most, widthOf(row)), 0), "column");
  const box = element("div", { className: "scroller", role: "group", ariaLabel: `Table of ${columns}` });
  const note = element("p", { className: "note" }, `${columns}. Scroll sideways →`);
  table.replaceWith(element("div", { className: "table" }, note, box));
  box.append(table);
}

/** In groups, so that the browser lays out only those that are in sight. */
function grouped(page) {
  const starts = (index) => (index && index % BLOCKS_A_GROUP === 0 ? "</section><section>" : "");
  return `<section>${[...page.body.children].map((block, index) => starts(index) + block.outerHTML).join("")}</section>`;
}

/** In the frame, a link that is not absolute would lead to this server. */
function mendLinks(page) {
  for (const link of page.querySelectorAll("a")) {
    const target = link.getAttribute("href");
    if (target.startsWith("#") && page.getElementById(target.slice(1))) {
      Object.assign(link, { href: `about:srcdoc${target}`, target: "_self" });
    } else if (!/^(https?:\/\/|ftp:|mailto:|tel:)/i.test(target)) {
      link.removeAttribute("href");
      link.title = `This link leads to ${target}, which is not here.`;
    }
  }
}

/** They are copied in, since the frame counts as another site and may not ask a keyless server. */
function styles() {
  const sheets = [...document.querySelectorAll("link[data-for-frame]")].map((link) => link.sheet);
  return sheets.flatMap((sheet) => [...sheet.cssRules].map((rule) => rule.cssText)).join("");
}

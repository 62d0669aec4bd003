// A question to a site, and the passages that answer it.

import { showCommand } from "./command.js";
import { $, copy, count, element, fill, onSubmit, rebuilt, showWarnings } from "./dom.js";
import { enter, keep, keepResult, keptResult } from "./kept.js";
import { readUrl } from "./page.js";
import { abandon, attempt } from "./progress.js";
import { send, withQuery } from "./server.js";
import { showView, viewOf } from "./views.js";

const FIELDS = { url: $("site"), q: $("question"), limit: $("page-limit") };
let underWay = null;
let shown = null;
let opener = null;

const requestOf = (asked) => ({ path: withQuery("/find", asked) });
const hasUnread = (reply) => reply.warning_codes.includes("PAGES_UNREAD");
const isCutShort = (reply) => hasUnread(reply) || reply.warning_codes.includes("SEARCH_INCOMPLETE");

function ask() {
  const asked = Object.fromEntries(Object.entries(FIELDS).map(([name, input]) => [name, input.value.trim()]));
  const { path } = requestOf(asked);
  // An answer is not paid for twice, unless it was cut short.
  const isRepeat = shown && requestOf(shown.asked).path === path && !isCutShort(shown.reply);
  if (underWay?.path !== path) {
    hangUp();
    if (!isRepeat) begin(path);
  }
  $("stopped").textContent = "";
  const show = (reply) => {
    showAnswer({ asked, reply }, isRepeat);
    keepResult("answer", shown);
  };
  // Another question's answer below an error would pass for this one's.
  const hide = () => {
    $("answer").hidden = true;
    keepResult("answer", null);
  };
  attempt("answer", "Searching the site…", () => (isRepeat ? shown.reply : underWay.reply), show, hide);
}

function begin(path) {
  const own = (underWay = { path, line: new AbortController() });
  own.reply = send({ path: `${path}&include_html=true` }, own.line.signal).finally(() => {
    if (underWay === own) underWay = null;
  });
}

/** The server reads no more pages for a caller who has left. */
function hangUp() {
  underWay?.line.abort();
  underWay = null;
}

function stop() {
  hangUp();
  abandon("answer");
  $("stopped").textContent = "Stopped.";
  FIELDS.q.focus();
}

function showAnswer(answer, isRepeat) {
  const { asked, reply } = (shown = answer);
  const rest = hasUnread(reply) ? "and others could not be read" : reply.has_more ? "and the site has more" : "which is all of them";
  $("answer").hidden = false;
  $("answer-title").textContent = asked.q;
  $("answer-facts").textContent = [
    count(reply.passages.length, "passage"),
    `${count(reply.pages_searched, "page")} searched, ${rest}`,
    isRepeat ? "shown again, with no new request" : `${reply.pages_downloaded} downloaded · ${reply.took_ms} ms`,
  ].join(" · ");
  showWarnings($("answer-warnings"), reply.warnings);
  $("no-answer").hidden = reply.passages.length > 0;
  $("no-answer-advice").textContent = advice(reply);
  fill($("passages"), reply.passages.map(card));
  showCommand($("answer-command"), requestOf(asked));
}

function advice(reply) {
  if (hasUnread(reply)) return "The answer may be on a page that could not be read, so ask again later.";
  return `Try the words that the site itself would use${reply.has_more ? ", a start page nearer the subject, or more pages" : ""}.`;
}

function card(passage) {
  const { title, headings, url, text, html } = passage;
  const name = [...new Set([title, ...headings])].join(" › ");
  const link = element("a", { href: url, target: "_blank", rel: "noreferrer" }, name);
  const onclick = () => {
    opener = open;
    readUrl(withoutAnchor(url), passage);
  };
  const open = element("button", { className: "priced", onclick }, "Read the page");
  const header = element("header", {}, element("h3", { dir: "auto" }, link), element("small", {}, url), open);
  return element("li", {}, header, element("div", { className: "passage", dir: "auto" }, ...(html ? rebuilt(html) : [text])));
}

/** A fragment that begins with a slash or "!" names a page of an app, and not a place. */
const withoutAnchor = (url) => url.replace(/#(?![/!]).*/, "");

function comeBack() {
  showView("answer");
  (opener?.isConnected ? opener : FIELDS.q).focus();
}

export function restoreAnswer() {
  const kept = keptResult("answer");
  if (!kept) return;
  for (const [name, input] of Object.entries(FIELDS)) enter(input, kept.asked[name]);
  showAnswer(kept, true);
}

Object.values(FIELDS).forEach(keep);
onSubmit($("ask-form"), ask);
$("stop").addEventListener("click", stop);
$("show-answer").addEventListener("click", comeBack);
viewOf("answer").addEventListener("open", () => FIELDS.url.value || enter(FIELDS.url, $("url").value));
$("copy-answer").addEventListener("click", (event) => copy(event.target, shown.reply.markdown));
$("copy-answer-curl").addEventListener("click", (event) => copy(event.target, $("answer-curl").textContent));

// A question to a site, and the passages that answer it.

import { showCommand } from "./command.js";
import { $, copy, count, element, fill, onSubmit, showWarnings } from "./dom.js";
import { enter, keep, keepResult, keptResult } from "./kept.js";
import { readUrl } from "./page.js";
import { attempt } from "./progress.js";
import { send, withQuery } from "./server.js";
import { viewOf } from "./views.js";

const FIELDS = { url: $("site"), q: $("question"), limit: $("page-limit") };
const underWay = new Map();
let shown = null;

const requestOf = (asked) => ({ path: withQuery("/find", asked) });

function ask() {
  const asked = Object.fromEntries(Object.entries(FIELDS).map(([name, input]) => [name, input.value.trim()]));
  const { path } = requestOf(asked);
  // An answer is not paid for twice, unless it was cut short.
  const isRepeat = shown && requestOf(shown.asked).path === path && !shown.reply.warning_codes.includes("SEARCH_INCOMPLETE");
  if (!isRepeat && !underWay.has(path)) underWay.set(path, send({ path }).finally(() => underWay.delete(path)));
  const show = (reply) => {
    showAnswer({ asked, reply }, isRepeat);
    keepResult("answer", shown);
  };
  // Another question's answer below an error would pass for this one's.
  const hide = () => {
    $("answer").hidden = true;
    keepResult("answer", null);
  };
  attempt("answer", "Searching the site…", () => (isRepeat ? shown.reply : underWay.get(path)), show, hide);
}

function showAnswer(answer, isRepeat) {
  const { asked, reply } = (shown = answer);
  $("answer").hidden = false;
  $("answer-title").textContent = asked.q;
  $("answer-facts").textContent = [
    count(reply.passages.length, "passage"),
    `${count(reply.pages_searched, "page")} searched${reply.has_more ? ", and the site has more" : ", which is all of them"}`,
    isRepeat ? "shown again, with no new request" : `${reply.pages_downloaded} downloaded · ${reply.took_ms} ms`,
  ].join(" · ");
  showWarnings($("answer-warnings"), reply.warnings);
  $("no-answer").hidden = reply.passages.length > 0;
  $("no-answer-more").hidden = !reply.has_more;
  fill($("passages"), reply.passages.map(card));
  showCommand($("answer-command"), requestOf(asked));
}

function card({ title, headings, url, text }) {
  const name = [...new Set([title, ...headings])].join(" › ");
  const link = element("a", { href: url, target: "_blank", rel: "noreferrer" }, name);
  const onclick = () => readUrl(url.split("#")[0]);
  const open = element("button", { className: "priced", onclick }, "Read the page");
  const header = element("header", {}, element("h3", { dir: "auto" }, link), element("small", {}, url), open);
  return element("li", {}, header, element("pre", { dir: "auto" }, text));
}

export function restoreAnswer() {
  const kept = keptResult("answer");
  if (!kept) return;
  for (const [name, input] of Object.entries(FIELDS)) enter(input, kept.asked[name]);
  showAnswer(kept, true);
}

Object.values(FIELDS).forEach(keep);
onSubmit($("ask-form"), ask);
viewOf("answer").addEventListener("open", () => FIELDS.url.value || enter(FIELDS.url, $("url").value));
$("copy-answer").addEventListener("click", (event) => copy(event.target, shown.reply.markdown));
$("copy-answer-curl").addEventListener("click", (event) => copy(event.target, $("answer-curl").textContent));

// The list beside the viewer: what was left out, and the outline.

import { $, count, element, fill, parse, rove } from "./dom.js";

/** `open` is given a part: its `name` for people, and the `options` that ask for it. */
export function showParts(reply, isMain, open) {
  const parts = reply.omitted;
  $("omitted-count").textContent = parts.length ? count(parts.length, "part") : "";
  $("omitted-note").hidden = parts.length > 0;
  $("omitted-note").textContent =
    reply.content_type !== "text/html" ? "Parts are listed for web pages only."
    : isMain ? "Nothing sizeable was left out."
    : "Nothing, because this is the whole visible page.";
  fill($("omitted"), parts.map(({ id, chars, preview }) => {
    const kind = id.replace(/^omitted:(.)/, (_, first) => first.toUpperCase()).replace("-", " ");
    const button = partButton(id, kind, chars, () => open({ name: `Left out: ${kind}`, options: { section: id } }));
    button.append(element("small", { dir: "auto", title: preview }, preview));
    return element("li", {}, button);
  }));
  $("outline").replaceChildren();
  $("show-outline").hidden = false;
  $("focus").value = "";
}

export function showOutline(reply, open) {
  const list = parse(reply.html).querySelector("ul");
  $("outline").replaceChildren(list ? entries(list, open) : element("p", { className: "hint" }, "There are no headings."));
  $("outline").querySelector("button")?.setAttribute("tabindex", 0);
  $("show-outline").hidden = true;
}

/** The server writes an entry as "Title (<code>id</code>, 1,234 chars)", before a list of its own. */
function entries(list, open) {
  return fill(element("ol"), [...list.children].map((item) => {
    const code = item.querySelector("code");
    const [id, title] = [code.textContent, code.previousSibling.data.slice(0, -2)];
    const chars = Number(code.nextSibling.data.replace(/\D/g, ""));
    const button = partButton(id, title, chars, () => open({ name: `Section: ${title}`, options: { section: id } }));
    button.tabIndex = -1;
    const below = item.querySelector("ul");
    return element("li", {}, button, below ? entries(below, open) : "");
  }));
}

function partButton(id, label, chars, onclick) {
  const length = element("small", {}, count(chars, "char"));
  return element("button", { className: "part", value: id, onclick }, element("span", { dir: "auto" }, label), length);
}

export function markOpenPart(id) {
  for (const button of $("parts").querySelectorAll(".part")) button.setAttribute("aria-current", button.value === id);
}

rove($("outline"));

// On a phone the list stands above the content, and would push it off the screen.
const narrow = matchMedia("(width < 52rem)");
narrow.onchange = () => {
  for (const group of $("parts").children) group.open = !narrow.matches;
};
narrow.onchange();

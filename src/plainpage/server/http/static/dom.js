// Whatever a page or a user wrote enters this document as text, through these or textContent.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Replaces the children. A long list would overflow the stack if it were spread into arguments. */
export function fill(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
  return parent;
}

export const showWarnings = (list, warnings) => fill(list, [...new Set(warnings)].map((text) => element("li", {}, text)));

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

/** Makes the buttons in `group` one stop for Tab, and moves among them with the arrow keys. */
export function rove(group) {
  group.addEventListener("keydown", (event) => {
    const buttons = [...group.querySelectorAll("button")];
    const at = buttons.indexOf(event.target);
    const next = { ArrowRight: at + 1, ArrowDown: at + 1, ArrowLeft: at - 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (next === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    buttons.at(next % buttons.length)?.focus();
  });
  group.addEventListener("focusin", ({ target }) => {
    if (target === group) return;
    group.querySelector("button[tabindex='0']").tabIndex = -1;
    target.tabIndex = 0;
  });
}

/** An inert document: it runs nothing and loads nothing. */
export const parse = (html) => new DOMParser().parseFromString(`<!doctype html><body>${html}`, "text/html");

const PLAIN_TAGS = /^(p|pre|code|em|strong|del|su[bp]|br|hr|blockquote|[uod]l|li|d[td]|table|thead|tbody|t[rhd])$/;

/** New nodes with its text and its plain structure. No attribute is copied but an item's number. */
export const rebuilt = (html) => [...parse(html).body.childNodes].map(rebuiltNode);

function rebuiltNode(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.textContent;
  const tag = PLAIN_TAGS.test(node.localName) ? node.localName : /^h\d$/.test(node.localName) ? "h4" : "span";
  return element(tag, tag === "li" && node.value ? { value: node.value } : {}, ...[...node.childNodes].map(rebuiltNode));
}

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const size = (bytes) =>
  bytes < 1000 ? `${bytes} B` : bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

export async function copy(button, text) {
  const label = (button.dataset.label ??= button.textContent);
  const isCopied = await navigator.clipboard?.writeText(text).then(() => true, () => false);
  button.textContent = isCopied || copyByCommand(text) ? "Copied" : "Could not copy";
  setTimeout(() => (button.textContent = label), 1500);
}

/** Plain http on another machine has no clipboard API. */
function copyByCommand(text) {
  document.oncopy = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  };
  const isCopied = document.execCommand("copy");
  document.oncopy = null;
  return isCopied;
}

export function save(name, blob) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}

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

export function onSubmit(form, action) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    action();
  });
}

/** An inert document: it runs nothing and loads nothing. */
export const parse = (html) => new DOMParser().parseFromString(`<!doctype html><body>${html}`, "text/html");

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

// What the form says to read: a URL, or a file that was chosen or dropped.

import { $, size } from "./dom.js";
import { watchAllDrags } from "./frame.js";
import { enter, keep } from "./kept.js";
import { largestFile } from "./server.js";

let chosen = null;

export const source = () => ({
  ...(chosen ? { file: chosen } : { url: $("url").value.trim() }),
  main: $("main").checked,
});

/** A file takes the URL's place, so that Read means what the form shows. */
export function showSource({ url, file = null, main = $("main").checked }) {
  chosen = file;
  if (url) enter($("url"), url);
  enter($("main"), main);
  $("file-name").textContent = file?.name ?? "";
  $("chosen").hidden = !file;
  $("url").hidden = $("url").disabled = Boolean(file);
}

/** The `name` and `bytes` of the one file. */
export async function opened(files) {
  if (files.length !== 1) throw new Error("Drop one file at a time.");
  const [file] = files;
  if (file.size > largestFile()) {
    throw new Error(`${file.name} has ${size(file.size)}, and this server reads at most ${size(largestFile())}.`);
  }
  // Each part sends the file again, and a copy stays the same if the file is edited meanwhile.
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} could not be opened. If it is a folder, drop a file from it.`);
  });
  return { name: file.name, bytes: new Uint8Array(bytes) };
}

/** A file that also has a `path` on this server. */
export async function sample() {
  const path = "/static/sample.html";
  const response = await fetch(path).catch(() => null);
  if (!response?.ok) throw new Error("The server did not send the sample. Check that it is running.");
  return { name: "sample.html", bytes: new Uint8Array(await response.arrayBuffer()), path };
}

export function onFiles(action) {
  $("file").addEventListener("change", () => {
    if ($("file").files.length) action([...$("file").files]);
    $("file").value = "";
  });
  watchAllDrags(({ isOver, dropped }) => {
    $("drop-cover").hidden = !isOver;
    if (dropped) action(dropped);
  });
  // Not every drag that is cancelled says so.
  addEventListener("pointermove", () => ($("drop-cover").hidden = true));
}

keep($("url"));
keep($("main"));
$("choose-file").addEventListener("click", () => $("file").click());
$("remove-file").addEventListener("click", () => {
  showSource({});
  $("url").focus();
});

// What the form says to read: a URL, or a file that was chosen or dropped.

import { $, size } from "./dom.js";
import { keep } from "./kept.js";
import { largestFile } from "./server.js";

let chosen = null;

export const source = () => ({
  ...(chosen ? { file: chosen } : { url: $("url").value.trim() }),
  main: $("main").checked,
});

/** Puts the file in the URL's place, so that Read means what the form shows. */
export async function choose(files) {
  if (files.length !== 1) throw new Error("Drop one file at a time.");
  const [file] = files;
  if (file.size > largestFile()) {
    throw new Error(`${file.name} has ${size(file.size)}, and this server reads at most ${size(largestFile())}.`);
  }
  // Each part sends the file again, and a copy stays the same if the file is edited meanwhile.
  const bytes = await file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} could not be opened. If it is a folder, drop a file from it.`);
  });
  // The copy has no type, because browsers guess badly: they call TypeScript a video.
  show(new File([bytes], file.name));
}

function show(file) {
  chosen = file;
  $("file-name").textContent = file?.name ?? "";
  $("chosen").hidden = !file;
  $("url").hidden = $("url").disabled = Boolean(file);
}

export function onFiles(action) {
  $("file").addEventListener("change", () => {
    if ($("file").files.length) action([...$("file").files]);
    $("file").value = "";
  });
  for (const type of ["dragenter", "dragover", "drop"]) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      $("drop-cover").hidden = type === "drop";
      if (type === "drop") action([...event.dataTransfer.files]);
    });
  }
  // A drag that ends before it has entered the cover never leaves it, but the pointer moves again.
  for (const type of ["dragleave", "pointermove"]) {
    $("drop-cover").addEventListener(type, () => ($("drop-cover").hidden = true));
  }
}

keep($("url"));
keep($("main"));
$("choose-file").addEventListener("click", () => $("file").click());
$("remove-file").addEventListener("click", () => {
  show(null);
  $("url").focus();
});

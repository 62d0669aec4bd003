// The curl line that asks for what is shown.

import { element } from "./dom.js";
import { needsKey } from "./server.js";

const KEY_NOTE = "The line leaves out your key, so that it is safe to share. Set the key first, with ";
const shown = new Map();
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** `request` is what `send` takes. */
export function showCommand(box, request) {
  shown.set(box, request);
  box.querySelector("pre").textContent = curl(request);
  box.querySelector(".hint").replaceChildren(
    request.file && !request.file.path ? "Run it in the folder that holds the file. " : "",
    ...(needsKey() ? [KEY_NOTE, element("code", {}, "export PLAINPAGE_KEY=your-key"), "."] : []),
  );
}

function curl({ path, json, file }) {
  const words = ["curl", quoted(location.origin + path)];
  if (needsKey()) words.push('-H "X-API-Key: $PLAINPAGE_KEY"');
  if (json) words.push("-H 'Content-Type: application/json' -d", quoted(json));
  if (file?.path) {
    words.unshift("curl -s", quoted(location.origin + file.path), "|");
    words.push("-F", quoted(`file=@-;filename=${file.name}`));
  } else if (file) {
    // Unless the name is in double quotes, curl splits it at commas and semicolons.
    words.push("-F", quoted(`file=@"${file.name.replace(/["\\]/g, "\\$&")}"`));
  }
  return words.join(" ");
}

// The first key can be created while a result is on the screen.
document.addEventListener("keyneeded", () => shown.forEach((request, box) => showCommand(box, request)));

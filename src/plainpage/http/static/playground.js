// Everything that a page said goes in through textContent, or into the sandboxed frame.

const $ = (id) => document.getElementById(id);
const METADATA = [
  "title", "description", "author", "published", "site_name", "lang", "canonical", "image",
  "final_url", "status_code", "content_type", "words", "reading_time_min",
];
const tabs = [...document.querySelectorAll("[role=tab]")];
let shown = null;
let inFlight = null;

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const size = (bytes) =>
  bytes < 1000 ? `${bytes} B` : bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;

function curl(path, ...rest) {
  // The key stays out of a line that people paste into chats and tickets.
  const key = $("key-row").hidden ? [] : ['-H "X-API-Key: $PLAINPAGE_KEY"'];
  return ["curl", quoted(location.origin + path), ...key, ...rest].join(" ");
}

function readUrl() {
  const asked = { url: $("url").value.trim(), ...($("main").checked ? {} : { main: false }) };
  const line = curl("/v1/convert/url", "-H 'Content-Type: application/json'", "-d", quoted(JSON.stringify(asked)));
  const body = JSON.stringify({ ...asked, include_html: true });
  return read("/v1/convert/url", body, { "Content-Type": "application/json" }, line);
}

function readFile(file) {
  const path = `/v1/convert/html?main=${Number($("main").checked)}`;
  const body = new FormData();
  body.append("file", file);
  return read(`${path}&include_html=1`, body, {}, curl(path, "-F", quoted(`file=@${file.name}`)));
}

async function read(path, body, headers, curlLine) {
  inFlight?.abort();
  const { signal } = (inFlight = new AbortController());
  const key = $("key").value.trim();
  $("problem").textContent = "";
  $("status").textContent = "Reading…";
  $("result").hidden = true;
  try {
    const response = await fetch(path, {
      method: "POST", body, signal, headers: { ...headers, ...(key && { "X-API-Key": key }) },
    });
    const reply = await response.json();
    if (response.status === 401) {
      $("key-row").hidden = false;
      $("key").focus();
      throw new Error(key ? reply.error : "This server needs an API key. Enter one, then read again.");
    }
    if (!reply.success) throw new Error(`${reply.code}: ${reply.error}`);
    show(reply, curlLine);
  } catch (error) {
    if (signal.aborted) return;
    $("status").textContent = "";
    $("problem").textContent = error.message;
  }
}

function show(reply, curlLine) {
  shown = reply;
  const bytes = new Blob([reply.content]).size;
  const saved = Math.floor(100 * (1 - bytes / reply.source_bytes));
  $("status").textContent = [
    `${size(reply.source_bytes)} → ${size(bytes)}${saved > 0 ? `, ${saved}% saved` : ""}`,
    `${reply.words.toLocaleString()} words`,
    `${reply.took_ms} ms${reply.cached ? " (cached)" : ""}`,
  ].join(" · ");
  $("warnings").replaceChildren(...reply.warnings.map((warning) => element("li", warning)));
  $("markdown").textContent = reply.content;
  $("curl").textContent = curlLine;
  $("metadata").replaceChildren(
    ...METADATA.filter((name) => reply[name] !== null).map((name) =>
      element("tr", element("th", name), element("td", String(reply[name]))),
    ),
  );
  showPage(false);
  $("result").hidden = false;
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function showPage(withImages) {
  const policy = `default-src 'none'; style-src 'unsafe-inline'; img-src ${withImages ? "http: https:" : "'none'"}`;
  const html = withImages ? shown.html : shown.html.replace(/<img src="[^"]*" alt="([^"]*)">/g, "<em>[image: $1]</em>");
  // Copied in, since a sandboxed frame counts as another site and may not ask a keyless server.
  const css = [...document.styleSheets[0].cssRules].map((rule) => rule.cssText).join("");
  $("page").srcdoc = `<!doctype html><meta http-equiv="Content-Security-Policy" content="${policy}">
    <base target="_blank"><style>${css}</style>
    <body dir="auto">${html}`;
  $("load-images").hidden = html === shown.html;
}

function selectTab(chosen) {
  for (const tab of tabs) {
    tab.setAttribute("aria-selected", tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    $(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
  }
  chosen.focus();
}

async function copy(button, source) {
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(source.textContent);
  } else {
    // Plain http on another machine has no clipboard API.
    document.addEventListener("copy", (event) => {
      event.clipboardData.setData("text/plain", source.textContent);
      event.preventDefault();
    }, { once: true });
    document.execCommand("copy");
  }
  button.dataset.label ??= button.textContent;
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
}

$("form").addEventListener("submit", (event) => {
  event.preventDefault();
  readUrl();
});
$("file").addEventListener("change", () => {
  if ($("file").files[0]) readFile($("file").files[0]);
  $("file").value = "";
});
for (const type of ["dragover", "dragleave", "drop"]) {
  document.addEventListener(type, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.toggle("dropping", type === "dragover");
    if (type === "drop") readFile(event.dataTransfer.files[0]);
  });
}
tabs.forEach((tab, index) => {
  tab.addEventListener("click", () => selectTab(tab));
  tab.addEventListener("keydown", (event) => {
    const step = { ArrowRight: 1, ArrowLeft: -1 }[event.key];
    if (step) selectTab(tabs.at((index + step) % tabs.length));
  });
});
$("load-images").addEventListener("click", () => showPage(true));
$("copy-markdown").addEventListener("click", (event) => copy(event.target, $("markdown")));
$("copy-curl").addEventListener("click", (event) => copy(event.target, $("curl")));

$("key-row").hidden = (await (await fetch("/limits")).json()).needs_key === false;

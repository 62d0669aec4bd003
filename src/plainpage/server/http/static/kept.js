// What survives a reload. Session storage and the history belong to one tab, and end with it.

// Other entries of the history cannot be erased from here, so each knows the session that it is from.
const session = currentSession();
const isForgotten = () => session !== currentSession();
if (history.state?.session !== session) history.replaceState(null, "");
addEventListener("pageshow", () => isForgotten() && startAfresh());

function currentSession() {
  try {
    return Number(sessionStorage.getItem("session"));
  } catch {
    return 0;
  }
}

/** The key, the fields and the results. */
export function forgetAll() {
  try {
    sessionStorage.clear();
    sessionStorage.setItem("session", session + 1);
  } catch {
    // The browser forbids storage, so nothing is in it.
  }
  startAfresh();
}

/** A new document has nothing in memory, and no request under way. */
function startAfresh() {
  document.body.hidden = true;
  history.replaceState(null, "");
  location.replace(location.pathname);
}

export function keep(input) {
  const field = input.type === "checkbox" ? "checked" : "value";
  try {
    input[field] = JSON.parse(sessionStorage.getItem(input.id)) ?? input[field];
    input.addEventListener("input", () => sessionStorage.setItem(input.id, JSON.stringify(input[field])));
  } catch {
    // The browser forbids storage, so a reload starts afresh.
  }
}

/** As if the user had typed it. */
export function enter(input, value) {
  input[input.type === "checkbox" ? "checked" : "value"] = value;
  input.dispatchEvent(new Event("input"));
}

const MOST_STORED = 5_000_000; // which leaves room for the fields
const packed = (name, value) => (name === "bytes" ? value.toBase64() : value);
const unpacked = (name, value) => (name === "bytes" ? Uint8Array.fromBase64(value) : value);

/** Storage holds about 5 MB. The history holds more, but only for a reload and the Back button. */
export function keepResult(name, result) {
  if (isForgotten()) return;
  let tooLarge;
  try {
    sessionStorage.removeItem(name);
    const text = JSON.stringify(result, packed);
    if (text.length > MOST_STORED) tooLarge = result;
    else sessionStorage.setItem(name, text);
  } catch {
    tooLarge = result;
  }
  try {
    if (tooLarge || history.state?.[name]) history.replaceState({ ...history.state, session, [name]: tooLarge }, "");
  } catch {
    history.replaceState(null, ""); // An older result must not come back in its place.
  }
}

export function keptResult(name) {
  try {
    return history.state?.[name] ?? JSON.parse(sessionStorage.getItem(name), unpacked);
  } catch {
    return null;
  }
}

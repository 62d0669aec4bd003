// Calls to the server, with the key and the balance. Every failure becomes a sentence.

import { $, count } from "./dom.js";
import { forgetAll, keep } from "./kept.js";

const SETTLING_MS = 1000;
let limits;
let underWay = 0;
let isBalanceStale = false;

export const needsKey = () => !($("key-form").hidden && $("account").hidden);
export const largestFile = () => limits?.fetch.max_bytes ?? Infinity;

/** Learns the limits, and the balance of a key from before a reload. Both are free. */
export async function connect() {
  limits = await call("/limits");
  if (!limits.needs_key) return;
  if (!needsKey()) showKeyForm();
  if ($("key").value) await checkKey();
}

export const checkKey = () => call("/usage", { headers: keyHeader() });

export function withQuery(path, parameters) {
  // It is read in the curl line, so it keeps the signs that need no escaping.
  const query = String(new URLSearchParams(parameters)).replace(/%2C|%2F|%3A/g, decodeURIComponent);
  return query ? `${path}?${query}` : path;
}

/** The one way to spend credits. The request has a `path`, and may have `json` or a `file` to post. */
export async function send({ path, json, file }, signal) {
  const headers = { ...keyHeader(), ...(json && { "Content-Type": "application/json" }) };
  const body = file ? formOf(file) : json;
  // A reply's balance knows nothing of the requests that began after its own.
  if (underWay++) isBalanceStale = true;
  try {
    return await call(path, { method: body ? "POST" : "GET", body, headers, signal });
  } finally {
    if (signal?.aborted) {
      // No reply brings the balance, and the server takes a moment to notice and to settle the bill.
      isBalanceStale = true;
      setTimeout(endRequest, SETTLING_MS);
    } else {
      endRequest();
    }
  }
}

function endRequest() {
  if (--underWay || !isBalanceStale) return;
  isBalanceStale = false;
  if (needsKey() && $("key").value) checkKey().catch(() => {});
}

function formOf({ name, bytes }) {
  const form = new FormData();
  // It has no type, because browsers guess badly: they call TypeScript a video.
  form.append("file", new File([bytes], name));
  return form;
}

function keyHeader() {
  // A key that was copied from a chat or a document often brings its quotation marks along.
  const key = $("key").value.replace(/^[\s\p{Quotation_Mark}`]+|[\s\p{Quotation_Mark}`]+$/gu, "");
  if (/[^!-~]/.test(key)) {
    askForKey();
    throw new Error("The API key has a character that no key has, such as a space or an ellipsis. Paste it again.");
  }
  return key ? { "X-API-Key": key } : {};
}

async function call(path, request) {
  const response = await fetch(path, request).catch(() => {
    throw new Error("The server did not answer. Check that it is running and that you are connected, then try again.");
  });
  const reply = await response.json().catch(() => null);
  showBalance(response.headers.get("X-Credits-Remaining"));
  if (response.ok && reply) return reply;
  // The convert routes put the code beside the message, and the others nest both.
  const { code, message } = reply?.code ? { code: reply.code, message: reply.error } : (reply?.error ?? {});
  if (!code) throw new Error(foreignFailure(response.status));
  if (response.status === 401) askForKey();
  if (code === "UNAUTHORIZED") throw new Error("This server needs an API key. Enter one above, then try again.");
  throw new Error(`${message} (${code})`);
}

function foreignFailure(status) {
  if (status === 413) return "The file is too large for a proxy in front of the server (HTTP 413).";
  return `The reply was cut short, or came from a proxy in front of the server (HTTP ${status}). Try again.`;
}

function showBalance(credits) {
  if (credits === null || !needsKey() || !$("key").value) return;
  const isMetered = credits !== "unlimited";
  $("balance").textContent = isMetered ? `${count(Number(credits), "credit")} left` : "Unlimited credits";
  document.body.classList.toggle("metered", isMetered);
  $("key-form").hidden = true;
  $("account").hidden = false;
}

function showKeyForm() {
  // Prices are shown until a key turns out to be unlimited.
  document.body.classList.add("metered");
  $("account").hidden = true;
  $("key-form").hidden = false;
  document.dispatchEvent(new Event("keyneeded"));
}

function askForKey() {
  showKeyForm();
  $("key").focus();
  $("key").select();
}

keep($("key"));
$("forget-key").addEventListener("click", forgetAll);

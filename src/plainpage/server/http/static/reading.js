// One URL or file, and the replies about it. Each is asked for, and so paid for, only once.

import { needsKey, post } from "./server.js";

const JSON_TYPE = { "Content-Type": "application/json" };
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export class Reading {
  #replies = new Map();
  #isFresh;

  /** `source` has `main`, and either `url` or `file`. */
  constructor(source, isFresh) {
    this.source = source;
    this.#isFresh = isFresh;
  }

  isOf(source) {
    return ["url", "file", "main"].every((name) => this.source[name] === source[name]);
  }

  /** The whole content, with the list of what was left out. */
  whole() {
    return this.get({ omitted: true, ...(this.#isFresh && { fresh: true }) });
  }

  get(options) {
    const name = JSON.stringify(options);
    if (!this.#replies.has(name)) {
      const reply = this.#send({ ...options, include_html: options.format !== "chunks" });
      reply.catch(() => this.#replies.delete(name));
      this.#replies.set(name, reply);
    }
    return this.#replies.get(name);
  }

  curl(options) {
    const { path, json, file } = this.#request(options);
    // Unless the name is in double quotes, curl splits it at commas and semicolons.
    const body = file
      ? ["-F", quoted(`file=@"${file.name.replace(/["\\]/g, "\\$&")}"`)]
      : ["-H 'Content-Type: application/json'", "-d", quoted(json)];
    const key = needsKey() ? ['-H "X-API-Key: $PLAINPAGE_KEY"'] : [];
    return ["curl", quoted(location.origin + path), ...key, ...body].join(" ");
  }

  async #send(options) {
    const { path, json, file } = this.#request(options);
    if (!file) return post(path, json, JSON_TYPE);
    const form = new FormData();
    form.append("file", file);
    return post(path, form);
  }

  #request(options) {
    const { url, file, main } = this.source;
    const all = { ...(!main && { main }), ...options };
    if (!file) return { path: "/v1/convert/url", json: JSON.stringify({ url, ...all }) };
    const query = String(new URLSearchParams(all));
    return { path: `/v1/convert/html${query && "?"}${query}`, file };
  }
}

// One URL or file, and the replies about it. Each is asked for, and so paid for, only once.

import { WITH_DATA } from "./data.js";
import { send, withQuery } from "./server.js";

export class Reading {
  #underWay = new Map();

  /** `source` has `main`, and either `url` or `file`. A plain copy of a reading restores it. */
  constructor({ source, isFresh = false, replies = {} }) {
    Object.assign(this, { source, isFresh, replies });
  }

  isOf(source) {
    return ["url", "file", "main"].every((name) => this.source[name] === source[name]);
  }

  /** The options for the whole content, with the list of what was left out. */
  get whole() {
    return { omitted: true, ...(this.isFresh && { fresh: true }) };
  }

  /** The reply, if it has been paid for. */
  known(options) {
    return this.replies[JSON.stringify(options)];
  }

  get(options) {
    const name = JSON.stringify(options);
    if (!this.replies[name] && !this.#underWay.has(name)) {
      // What the other tabs show comes along, for the same credit.
      const extras = options.format !== "chunks" && { include_html: true, ...(!options.outline && WITH_DATA) };
      const sent = send(this.request({ ...options, ...extras }));
      this.#underWay.set(name, sent.then((reply) => (this.replies[name] = reply)).finally(() => this.#underWay.delete(name)));
    }
    return this.replies[name] ?? this.#underWay.get(name);
  }

  request(options) {
    const { url, file, main } = this.source;
    const all = { ...(!main && { main }), ...options };
    if (!file) return { path: "/v1/convert/url", json: JSON.stringify({ url, ...all }) };
    return { path: withQuery("/v1/convert/html", all), file };
  }
}

// A page's product, posts, items and tables, each with the server's CSV to save.

import { $, count, element, fill, save } from "./dom.js";

export const WITH_DATA = { data: "product,posts,items,tables", include_csv: true };
const ROWS_SHOWN = 100;
const CHARS_SHOWN = 140;
const FIELDS_FIRST = ["name", "title", "price", "currency", "text"];

/** Each has a `name`, `notes` about it, its `csv`, and the `grids` or `posts` to draw. */
export function setsOf({ product, posts, items, tables, csv }) {
  const sets = [];
  if (product) {
    const { variants, ...own } = product;
    const { header, rows } = gridOf([own]);
    const grids = [{ rows: header.map((field, at) => [field, rows[0][at]]), isByRow: true }];
    if (variants.length) grids.push(gridOf(variants));
    sets.push({ name: "Product", notes: [variants.length && count(variants.length, "variant")], csv: csv.product, grids });
  }
  if (posts.length) sets.push({ name: "Posts", notes: [count(posts.length, "row")], csv: csv.posts, posts });
  if (items.length) sets.push({ name: "Items", notes: [count(items.length, "row")], csv: csv.items, grids: [gridOf(items)] });
  return sets.concat(tables.map((table, at) => ({
    name: `Table ${at + 1}`,
    notes: [
      table.caption ?? table.sheet ?? table.heading,
      table.page && `page ${table.page}`,
      `${count(table.rows.length, "row")}, ${count((table.header ?? table.rows[0]).length, "column")}`,
    ],
    csv: csv.tables[at],
    grids: [table],
  })));
}

/** Without the fields that no record has. */
function gridOf(records) {
  const header = [...new Set([...FIELDS_FIRST, ...Object.keys(records[0])])]
    .filter((field) => records.some((record) => (record[field] ?? "") !== ""));
  return { header, rows: records.map((record) => header.map((field) => inWords(record[field], record.currency))) };
}

/** Every number is a price. */
function inWords(value, currency) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value ?? "";
  // JSON drops the zeros of 24.00, so the currency says how many there are. XXX is the code for none.
  const usual = new Intl.NumberFormat("en", { style: "currency", currency: /^[A-Z]{3}$/.test(currency) ? currency : "XXX" });
  const { minimumFractionDigits } = usual.resolvedOptions();
  return value.toLocaleString("en", { minimumFractionDigits, maximumFractionDigits: 8, useGrouping: false });
}

export function showData(sets, title) {
  $("no-data").hidden = sets.length > 0;
  fill($("data"), sets.map(({ name, notes, csv, grids, posts }) => {
    const onclick = () => saveCsv(`${title.slice(0, 60)} ${name}`, csv);
    const download = element("button", { onclick, ariaLabel: `Download CSV of ${name}` }, "Download CSV");
    const about = element("small", { dir: "auto" }, notes.filter(Boolean).join(" · "));
    const header = element("header", {}, element("h3", {}, name), about, download);
    return element("li", {}, header, ...(posts ? [drawPosts(posts)] : grids.flatMap((grid) => drawGrid(grid, name))));
  }));
}

/** As a thread, since a table has no room for their text. */
function drawPosts(posts) {
  return fill(element("div", { role: "group", ariaLabel: "Posts" }), posts.map(({ author, date, published, text }) => {
    const byline = element("p", {}, element("strong", { dir: "auto" }, author ?? ""), " ", element("small", {}, date ?? published ?? ""));
    return element("article", {}, byline, element("div", { className: "prose", dir: "auto" }, text));
  }));
}

/** A long text is cut until the user asks for the rest. */
function cell(text, scope) {
  const content = element("div", { dir: "auto" }, text);
  const chars = [...text];
  if (chars.length > CHARS_SHOWN) {
    const onclick = () => {
      Object.assign(content, { textContent: text, tabIndex: -1 }).focus({ preventScroll: true });
    };
    const opening = chars.slice(0, CHARS_SHOWN * 0.75).join("");
    content.replaceChildren(`${opening}… `, element("button", { className: "quiet", onclick }, "Show all"));
  }
  return scope ? element("th", { scope }, content) : element("td", {}, content);
}

function drawGrid({ header, rows, isByRow }, name) {
  const row = (texts, scopeAt) => fill(element("tr"), texts.map((text, at) => cell(text, scopeAt(at))));
  const table = element("table", {},
    header ? element("thead", {}, row(header, () => "col")) : "",
    element("tbody", {}, ...rows.slice(0, ROWS_SHOWN).map((texts) => row(texts, (at) => isByRow && !at && "row"))),
  );
  const more = `These are the first ${ROWS_SHOWN} rows. The CSV has all ${rows.length.toLocaleString("en")}.`;
  return [
    element("div", { className: "scroller", role: "group", ariaLabel: name, tabIndex: 0 }, table),
    rows.length > ROWS_SHOWN ? element("p", { className: "hint" }, more) : "",
  ];
}

function saveCsv(name, text) {
  // Excel takes a file for UTF-8 only if it begins with a byte order mark.
  const mark = /[^\0-\x7f]/.test(text) ? "\ufeff" : "";
  save(`${name.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu).join("-")}.csv`, new Blob([mark, text], { type: "text/csv" }));
}

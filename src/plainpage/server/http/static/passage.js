// Where a passage of an answer stands in its page. The page's HTML has no anchors, so its words lead the way.

const FEWEST_LETTERS = 12;
const BLOCKS = "p, pre, li, dt, dd, tr, div, h1, h2, h3, h4, h5, h6";
// A fence's language, an item's number and a tag are the only letters that Markdown adds.
const MARKUP = /^[\s>]*(?:```.*|~~~.*|\d+\. )|<\/?(?:br|sub|sup)>/gm;
const FIRST_HEADINGS = /^(?:#+ .*\n+)*/;
// Each piece of a long table repeats its header, which the page has only once.
const REPEATED_HEADER = /(?<=^|\|\n\n)\|.*\n\|[-:| ]+\n/g;
const lettersOf = (text) => text.replace(/[^\p{L}\p{N}]+/gu, "");

/** Gives the class "passage" to the blocks that it begins with, or else to its heading or PDF page. */
export function markPassage(page, { text, headings, url }) {
  const { letters, pieces } = flatten(page);
  const pdfPage = page.getElementById(new URL(url).hash.replace("#page=", "page-"));
  const heading = lastHeading(page, headings);
  // The same words may also stand in an earlier section.
  const from = pieces.find(({ block }) => block === heading)?.start ?? 0;
  const words = text.replace(FIRST_HEADINGS, "").replace(REPEATED_HEADER, "").replace(MARKUP, "");
  const [start, end] = longestOpening(lettersOf(words), letters, from);
  const blocks = pieces.filter((piece) => piece.start < end && piece.end > start).map(({ block }) => block);
  for (const block of blocks.length ? blocks : [pdfPage ?? heading]) block?.classList.add("passage");
}

/** All the page's letters and digits, and which block each piece of them is in. */
function flatten(page) {
  const walker = page.createTreeWalker(page.body, NodeFilter.SHOW_TEXT);
  const pieces = [];
  let letters = "";
  while (walker.nextNode()) {
    const start = letters.length;
    letters += lettersOf(walker.currentNode.data);
    if (letters.length > start) pieces.push({ block: walker.currentNode.parentElement.closest(BLOCKS), start, end: letters.length });
  }
  return { letters, pieces };
}

/** `names` is a path of headings, the outermost first. */
function lastHeading(page, names) {
  const headings = [...page.querySelectorAll("h1, h2, h3, h4, h5, h6")];
  let last = -1;
  for (const name of names.map(lettersOf)) {
    last = Math.max(last, headings.findIndex((heading, at) => at > last && lettersOf(heading.textContent) === name));
  }
  return headings[last];
}

/** A passage may skip some of its section, so only its opening is sure to be in one piece. */
function longestOpening(wanted, letters, from) {
  let [start, length] = [from, 0];
  while (length < wanted.length) {
    const next = letters.indexOf(wanted.slice(0, length + 1), start);
    if (next < 0) break;
    [start, length] = [next, length + 1];
  }
  return length && length >= Math.min(FEWEST_LETTERS, wanted.length) ? [start, start + length] : [0, 0];
}

// Scrolls a page to its end, a part of a window at a time, and keeps the rows that it removes.
// Any element with several children may be a list. Each step compares its rows with the last step's.
() => {
  const STRIDE = 0.8, LEAST_HEIGHT = 80, REACTION_MS = 150, QUIET_STEPS = 4, HURRIED_STEPS = 30;
  const lists = new Map(), starts = new Map(), changed = new WeakSet();
  let onChange = () => {}, quietSteps = 0, hurry = null;

  const observer = new MutationObserver(records => {
    for (const { target } of records)
      for (let node = target; node; node = node.parentNode) changed.add(node);
    quietSteps = Math.min(quietSteps, 0);
    onChange();
  });
  observer.observe(document, { childList: true, characterData: true, subtree: true, attributeFilter: ["src"] });

  const scrolls = box => box.scrollHeight > box.clientHeight + 1 && box.clientHeight >= LEAST_HEIGHT
    && (box == document.scrollingElement || /auto|scroll/.test(getComputedStyle(box).overflowY));
  const pathOf = box => box ? `${pathOf(box.parentElement)} ${box.tagName}#${box.id}` : "";
  const kindOf = node => `${node.tagName}.${node.classList[0]}`;
  const textOf = node => node.textContent.trim() || node.querySelector("img")?.src;
  const isSame = (one, other) => one.node == other.node || Math.abs(one.top - other.top) < 2;

  // In the order in which they are shown, which a list that reuses its elements does not keep.
  function rowsOf(box, earlier) {
    const known = new Map(earlier.map(row => [row.node, row]));
    return [...box.children].map(node => {
      const { top, left, height } = node.getBoundingClientRect();
      let row = known.get(node);
      if (!row || changed.has(node)) {
        const copy = height < innerHeight && node.cloneNode(true);
        row = { node, copy, text: textOf(node), kind: kindOf(node) };
      }
      return { ...row, top, left, height, before: [], was: null };
    }).filter(row => row.text && row.height).sort((a, b) => a.top - b.top || a.left - b.left);
  }

  // Gives each row that stayed what it `was`, and leaves out those that have only come back.
  function match(old, rows) {
    const byText = Map.groupBy(old, row => row.text);
    for (const row of rows) {
      const alike = byText.get(row.text) ?? [];
      [row.was] = alike.splice(Math.max(0, alike.findIndex(other => isSame(other, row))), 1);
    }
    const holder = rows.findIndex(row => row.was?.before.length);
    const recent = new Set(rows[holder]?.was.before.slice(-rows.length).map(textOf));
    return rows.filter((row, n) => row.was || n > holder || !recent.has(row.text));
  }

  // Rows that went from above one that stayed were scrolled away. Others were replaced, as a
  // notice is by what it stood for. Each row holds the lost ones that belong `before` it.
  function carryOver(old, rows) {
    const stayed = rows.filter(row => row.was), next = new Map(stayed.map(row => [row.was, row]));
    const kinds = new Set(stayed.map(row => row.kind)), lowest = stayed.at(-1)?.was.top;
    const afterNew = new Set(rows.filter((row, n) => n && !rows[n - 1].was));
    const isList = stayed.length > 1 || stayed.some(row => isSame(row.was, row));
    let lostEarlier = [], lost = [];
    for (const was of old) {
      const row = next.get(was);
      lostEarlier = lostEarlier.concat(was.before);
      lost = lost.concat(was.before);
      if (row) {
        row.before = afterNew.has(row) ? lostEarlier : lost;
        row.was = null, lostEarlier = [], lost = [];
      } else if (isList && kinds.has(was.kind) && was.top < lowest) {
        const isIntact = !was.node.isConnected && textOf(was.node) == was.text;
        lost.push(isIntact || !was.copy ? was.node : was.copy);
      }
    }
    const heir = stayed.length ? rows.at(-1) : rows[0];
    heir.before = lostEarlier.concat(heir.before);
    return stayed.length < rows.length && rows.some(row => row.before.length);
  }

  // Whether any list has gained rows.
  function compare(elements) {
    let isNews = false;
    const orphans = new Map();
    for (const [box, list] of lists)
      if (!box.isConnected) { orphans.set(list.path, list); lists.delete(box); }
    for (const box of elements) {
      let list = lists.get(box);
      if (list ? !changed.has(box) : box.childElementCount < 3) continue;
      if (!list) {
        const path = pathOf(box);  // a page may write the whole list anew
        list = orphans.get(path) ?? { path, rows: [] };
        orphans.delete(path);
        lists.set(box, list);
      }
      const rows = match(list.rows, rowsOf(box, list.rows));
      if (!rows.length) continue;  // the next rows are on their way
      isNews = carryOver(list.rows, rows) || isNews;
      list.rows = rows;
    }
    for (const element of elements) changed.delete(element);
    return isNews;
  }

  const everything = () => [document.documentElement, ...document.querySelectorAll("body, body *")];
  const allRows = () => [...lists.values()].flatMap(list => list.rows);
  const jump = tops => tops.forEach((top, box) => box.scrollTo({ top, behavior: "instant" }));
  const frame = () => new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
  const reaction = () =>
    new Promise(resolve => { onChange = resolve; setTimeout(resolve, REACTION_MS); }).then(frame);
  let whole = [];

  // Whether any of the boxes had further to go.
  function advance(boxes) {
    return boxes.filter(box => {
      const from = box.scrollTop;
      if (!starts.has(box)) starts.set(box, from);
      box.scrollBy({ top: STRIDE * Math.min(box.clientHeight, innerHeight), behavior: "instant" });
      return box.scrollTop > from;
    }).length > 0;
  }

  // Notes where the rows are now, and gives about how large the page has become.
  function measure() {
    let size = document.documentElement.outerHTML.length;
    for (const row of allRows()) {
      row.top = row.node.getBoundingClientRect().top;
      size += row.before.length && row.before.length * row.node.outerHTML.length;
    }
    return size;
  }

  // A page that has not reacted for a while gets only one frame for each window.
  async function hurryOn(boxes) {
    const tops = new Map(boxes.map(box => [box, box.scrollTop]));
    hurry = { tops, rows: allRows().map(row => [row, row.top]), steps: 0 };
    while (quietSteps > 0 && hurry.steps < HURRIED_STEPS && advance(boxes)) {
      hurry.steps++;
      await frame();
    }
    return hurry.steps > 0;
  }

  return {
    // About how large the page has become, or 0 if there was no further to go.
    async step() {
      // It did react, and may have been too slow for the hurry. So that stretch is passed again.
      if (hurry?.steps && quietSteps <= 0) {
        jump(hurry.tops);
        quietSteps = -hurry.steps;
        for (const [row, top] of hurry.rows) row.top = top;
        await reaction();
      }
      hurry = null;
      const elements = everything(), boxes = elements.filter(scrolls), isNews = compare(elements);
      const hasMoved = quietSteps++ < QUIET_STEPS ? advance(boxes) : await hurryOn(boxes);
      const size = measure();
      await reaction();
      return isNews || hasMoved ? size : 0;
    },
    // For a screenshot it goes back up, and the page may then change its rows again.
    finish(goesBack) {
      compare(everything());
      observer.disconnect();
      const hasLost = ([, list]) => list.rows.some(row => row.before.length);
      const shown = row => goesBack && row.copy || row.node;
      whole = [...lists].filter(hasLost).map(([box, list]) =>
        [box, list.path, list.rows.flatMap(row => [...row.before, shown(row)])]);
      if (goesBack) jump(starts);
    },

    // The page's own scripts would not survive this, so it comes last.
    restore() {
      for (const [box, path, rows] of whole) {
        const now = box.isConnected ? box : everything().find(other => pathOf(other) == path);
        now?.replaceChildren(...rows);
      }
    },
  };
}

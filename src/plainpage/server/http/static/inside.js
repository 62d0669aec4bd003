// All that runs inside the frame. The functions are copied in as text, so they can import nothing.

/** `report` is told whether files are over this window, and which were dropped. */
export function watchDrags(report) {
  for (const type of ["dragenter", "dragover", "dragleave", "drop"]) {
    addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      if (type === "drop") report({ isOver: false, dropped: [...event.dataTransfer.files] });
      else report({ isOver: type !== "dragleave" || Boolean(event.relatedTarget) });
    });
  }
}

export function inside() {
  // A drag over the frame never reaches the page around it.
  watchDrags((drag) => parent.postMessage(drag, "*"));

  addEventListener("message", ({ source, data }) => {
    if (source === parent) document.querySelector("article").focus(data);
  });

  const markWide = (box) => {
    const isWide = box.scrollWidth > box.clientWidth;
    box.parentElement.classList.toggle("wide", isWide);
    box.tabIndex = isWide ? 0 : -1;
  };
  const sizes = new ResizeObserver((changes) => {
    requestAnimationFrame(() => changes.forEach(({ target }) => markWide(target)));
  });

  // Not scrollIntoView, which would also move the page around the frame. It waits until the frame has its size.
  const opening = new ResizeObserver(([{ target, contentRect }]) => {
    if (!contentRect.width) return;
    opening.disconnect();
    target.scrollBy(0, document.querySelector(".passage").getBoundingClientRect().top - target.clientHeight / 8);
  });
  addEventListener("DOMContentLoaded", () => {
    for (const box of document.querySelectorAll(".scroller")) sizes.observe(box);
    if (document.querySelector(".passage")) opening.observe(document.querySelector("article"));
  });
}

// Fields that survive a reload. Session storage belongs to one tab, and ends with it.

export function keep(input) {
  const field = input.type === "checkbox" ? "checked" : "value";
  try {
    input[field] = JSON.parse(sessionStorage.getItem(input.id)) ?? input[field];
    input.addEventListener("input", () => sessionStorage.setItem(input.id, JSON.stringify(input[field])));
  } catch {
    // The browser forbids storage, so a reload starts afresh.
  }
}

export function forget(input) {
  input.value = "";
  input.dispatchEvent(new Event("input"));
}

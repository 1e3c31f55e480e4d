// Conveniences only: every page works without this script.
"use strict";

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

for (const button of all("[data-copy]")) {
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
  });
}

// The list of levels stays as it was left from one query to the next.
const fields = document.querySelector("aside");
if (fields) {
  const kept = JSON.parse(sessionStorage.getItem("fields") ?? '{"open": [], "top": 0}');
  for (const group of all("details", fields)) group.open ||= kept.open.includes(group.id);
  fields.scrollTop = kept.top;
  addEventListener("pagehide", () => {
    const open = all("details[open]", fields).map((group) => group.id);
    sessionStorage.setItem("fields", JSON.stringify({ open, top: fields.scrollTop }));
  });
}

// A table is one stop for Tab, and the arrow keys move between its links.
const STEPS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
for (const table of all("table")) {
  const links = all("a", table);
  const first = table.querySelector("tbody a");
  for (const link of links) link.tabIndex = link === first ? 0 : -1;
  table.addEventListener("keydown", (event) => {
    if (!STEPS[event.key] || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [down, across] = STEPS[event.key];
    const places = [...table.rows].map((row) => [...row.cells].flatMap((cell) => Array(cell.colSpan).fill(cell)));
    const from = event.target.closest("td, th");
    let row = from.parentElement.rowIndex;
    let column = places[row].indexOf(from);
    for (let cell = from; cell; cell = places[(row += down)]?.[(column += across)]) {
      if (cell !== from && cell.querySelector("a")) return cell.querySelector("a").focus();
    }
  });
}

// Members are searched as the user types.
const search = document.querySelector("input[type=search]");
let latest = 0;
search?.addEventListener("input", async () => {
  const own = ++latest;
  await new Promise((resolve) => setTimeout(resolve, 120));
  if (own !== latest) return;
  const response = await fetch(`/filter?${new URLSearchParams(new FormData(search.form))}`);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (own === latest && response.ok) document.getElementById("members").replaceWith(page.getElementById("members"));
});

// A slow page shows that it is on its way.
const setBusy = (on) => document.body.classList.toggle("busy", on);
addEventListener("beforeunload", () => setBusy(true));
addEventListener("pageshow", () => setBusy(false));

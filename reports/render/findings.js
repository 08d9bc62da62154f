// The list of findings: filters, links to one finding, and copy buttons.
"use strict";

const findings = [...document.querySelectorAll(".finding")];
const filters = document.getElementById("filters");
const facets = ["target", "op", "kind", "status"];
const searchTexts = new Map();

function searchText(finding) {
  if (!searchTexts.has(finding)) {
    const parts = finding.querySelectorAll(":scope > summary, dd");
    searchTexts.set(finding, Array.from(parts, (part) => part.textContent).join("\n").toLowerCase());
  }
  return searchTexts.get(finding);
}

function applyFilters() {
  const chosen = Object.fromEntries(new FormData(filters));
  const words = chosen.text.toLowerCase().split(/\s+/).filter(Boolean);
  let shown = 0;
  for (const finding of findings) {
    const matches =
      facets.every((facet) => !chosen[facet] || chosen[facet] === finding.dataset[facet]) &&
      words.every((word) => searchText(finding).includes(word));
    finding.hidden = !matches;
    shown += matches;
  }
  filters.querySelector("output").textContent = `${shown} of ${findings.length}`;
}

function setFilters(chosen) {
  for (const name of ["text", ...facets]) {
    const control = filters.elements[name];
    control.value = chosen[name] ?? "";
    if (control.selectedIndex < 0) control.value = "";
  }
  applyFilters();
}

function addChoices(facet) {
  const counts = new Map();
  for (const { dataset } of findings) {
    counts.set(dataset[facet], (counts.get(dataset[facet]) ?? 0) + 1);
  }
  for (const value of [...counts.keys()].sort()) {
    filters.elements[facet].add(new Option(`${value} (${counts.get(value)})`, value));
  }
}

function addCopyButton(command) {
  const code = command.querySelector("code");
  const button = element("button", { type: "button", ariaLive: "polite" }, "Copy");
  button.addEventListener("click", async () => {
    // A page served over plain HTTP has no clipboard, so the command is also selected.
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Press Ctrl+C";
    }
  });
  button.addEventListener("blur", () => (button.textContent = "Copy"));
  command.append(button);
}

function furnish(finding) {
  if (!finding.open || finding.dataset.furnished) return;
  finding.dataset.furnished = "yes";
  finding.querySelectorAll(".command").forEach(addCopyButton);
  finding.querySelectorAll(".heat-map").forEach(drawHeatMap);
}

function openLinkedFinding() {
  const finding = findings.find(({ id }) => `#${id}` === location.hash);
  if (!finding) return;
  if (finding.hidden) setFilters({});
  finding.open = true;
  finding.scrollIntoView();
}

if (filters) {
  facets.forEach(addChoices);
  filters.hidden = false;
  filters.addEventListener("input", applyFilters);
  filters.addEventListener("submit", (event) => event.preventDefault());
  filters.addEventListener("reset", () => setFilters({}));
  for (const link of document.querySelectorAll(".matrix a")) {
    link.addEventListener("click", () => setFilters(link.dataset));
  }
  for (const finding of findings) finding.addEventListener("toggle", () => furnish(finding));
  addEventListener("hashchange", openLinkedFinding);
  applyFilters();
  openLinkedFinding();
  findings.forEach(furnish);
}

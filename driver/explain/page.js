"use strict";
const linked = [...document.querySelectorAll("[data-kernels]")];
const kernelsOf = (element) => element.dataset.kernels.split(" ");
const isLine = (element) => element.classList.contains("line");

// A line lights its kernels, and a kernel its lines.
function light(source) {
  const wanted = source ? kernelsOf(source) : [];
  for (const element of linked) {
    const related = kernelsOf(element).some((kernel) => wanted.includes(kernel));
    const otherLine = source && isLine(source) && isLine(element) && element !== source;
    element.classList.toggle("lit", related && !otherLine);
  }
}

function showKernels(line) {
  const cards = kernelsOf(line).map((kernel) => document.getElementById("K" + kernel));
  const card = cards.find((each) => !each.classList.contains("idle")) || cards[0];
  for (let outer = card; outer; outer = outer.parentElement.closest("details")) outer.open = true;
  card.scrollIntoView({ block: "center", behavior: "smooth" });
}

for (const element of linked) {
  element.addEventListener("mouseenter", () => light(element));
  element.addEventListener("mouseleave", () => light(null));
  if (isLine(element)) element.addEventListener("click", () => showKernels(element));
}

function filterNotes() {
  for (const box of document.querySelectorAll("#filters input"))
    for (const note of document.querySelectorAll(".note." + box.name)) note.hidden = !box.checked;
}
document.getElementById("filters").addEventListener("change", filterNotes);
filterNotes();

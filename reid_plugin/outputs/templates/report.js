"use strict";

const form = document.getElementById("filter");
const { numbers, camera, several, clear, count } = form.elements;
const entries = document.querySelectorAll("[data-identity]");
const cards = [...document.querySelectorAll(".card")];

function applyFilter() {
  const byNumber = numbers.value.trim() !== "";
  const wanted = (numbers.value.match(/\d+/g) ?? []).map(Number);
  for (const entry of entries) {
    const cameras = entry.dataset.cameras.split(" ");
    entry.hidden =
      (byNumber && !wanted.includes(Number(entry.dataset.identity))) ||
      (camera.value !== "" && !cameras.includes(camera.value)) ||
      (several.checked && cameras.length < 2);
  }
  const matches = cards.filter((card) => !card.hidden).length;
  count.value = `Showing ${matches} of ${cards.length}`;
  clear.hidden = !(byNumber || camera.value || several.checked);
  document.getElementById("results").hidden = matches === 0;
  document.getElementById("no-match").hidden = matches > 0;
}

form.addEventListener("input", applyFilter);
form.addEventListener("submit", (event) => event.preventDefault());
clear.addEventListener("click", () => {
  form.reset();
  applyFilter();
  numbers.focus();
});
form.hidden = false;
applyFilter();

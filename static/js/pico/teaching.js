// Marking words on the Teach page. Each word is a checkbox, and this adds dragging and the arrow keys.

const boxes = () => [...document.querySelectorAll(".words input")];
const boxAt = (target) => target.closest?.(".words label")?.control;

function moveTo(box) {
  for (const other of boxes()) other.tabIndex = other === box ? 0 : -1;
  box.focus();
}

// A drag gives every word between its ends the state that a click would give the first.
let drag = null;
document.addEventListener("pointerdown", ({ target, button }) => {
  const box = boxAt(target);
  drag = box && button === 0 ? { first: Number(box.value), before: boxes().map((one) => one.checked) } : null;
});
document.addEventListener("pointerover", ({ target, buttons }) => {
  const box = boxAt(target);
  if (!drag || !box || !buttons) return;
  const [from, to] = [drag.first, Number(box.value)].sort((one, other) => one - other);
  // Back on the first word, the click that follows does the marking.
  const isInside = (number) => from < to && from <= number && number <= to;
  boxes().forEach((one, number) => (one.checked = isInside(number) ? !drag.before[drag.first] : drag.before[number]));
});

document.addEventListener("keydown", (event) => {
  const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const all = boxes();
  if (!direction || !all.length || event.altKey || event.ctrlKey || event.metaKey) return;
  const here = boxAt(event.target);
  const next = here ? all[Number(here.value) + direction] : (all.find((box) => box.checked) ?? all[0]);
  if (!next) return;
  event.preventDefault();
  if (here && event.shiftKey) here.checked = next.checked = true;
  moveTo(next);
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("[data-clear]")) for (const box of boxes()) box.checked = false;
  else if (target.matches(".words input")) moveTo(target);
});

// A second key, pressed before the next sentence shows, would answer this one again.
let isSent = false;
addEventListener("pageshow", () => (isSent = false));
document.addEventListener("submit", (event) => {
  const { elements } = event.target;
  if (!elements.id) return;
  if (isSent) return event.preventDefault();
  isSent = true;
  if (elements.words && !event.submitter?.hasAttribute("data-as-guessed")) {
    elements.words.value = boxes().filter((box) => box.checked).map((box) => box.value).join(" ");
  }
});

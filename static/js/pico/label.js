// The next question can arrive between two presses of a stuttering finger. Nobody reads that fast.
const STUTTER_MS = 300;
let last = { answer: null, at: 0 };

document.getElementById("labelling").addEventListener("click", (event) => {
  const answer = event.target.closest("[name=answer]")?.value;
  if (!answer) return;
  if (answer === last.answer && event.timeStamp - last.at < STUTTER_MS) event.preventDefault();
  else last = { answer, at: event.timeStamp };
}, { capture: true });

// After a long sentence the page may be scrolled past the next one's start.
document.getElementById("labelling").addEventListener("htmx:afterSwap", ({ target }) => {
  if (target.getBoundingClientRect().top < 0) scrollTo(0, 0);
});

// A double press must not decide the next record too, so a verdict this soon after it appears is ignored.
const DOUBLE_PRESS_MS = 250;
let shownAt = -Infinity;

document.addEventListener(
  "click",
  (event) => {
    const isVerdict = event.target.closest("[name=verdict], [name=reason]");
    if (isVerdict && event.timeStamp - shownAt < DOUBLE_PRESS_MS) event.preventDefault();
  },
  { capture: true },
);

document.addEventListener("htmx:afterSwap", ({ detail }) => {
  if (detail.requestConfig.verb !== "post") return;
  shownAt = performance.now();
  // A phone has no room for the page's header.
  if (matchMedia("(max-width: 56rem)").matches) document.getElementById("deciding")?.scrollIntoView();
  else scrollTo(0, 0);
  document.getElementById("heading")?.focus({ preventScroll: true });
});

// What the buttons and the keys can do.
import { canChange, choice, choose, commit } from "./choice.js";
import { hiddenSuggestions, shownSuggestions } from "./drawing.js";
import * as edits from "./edits.js";
import { keyOf, spanOf } from "./page.js";
import { boxesOf } from "./text.js";

const rows = () => [...document.querySelectorAll(".span:not(.unsure)")];

export function bringIntoView(place) {
  const [box] = boxesOf(place);
  if (box && (box.top < 0 || box.bottom > innerHeight)) scrollBy(0, box.top - innerHeight / 2);
}

export function focusOn(span) {
  choose(span);
  const row = document.getElementById(`span-${keyOf(span)}`);
  row?.focus();
  bringIntoView(span);
}

/** Through the summary's order, which also has a place for a span that is new or has just gone. */
export function step(direction) {
  commit();
  const order = (one, other) => one.element - other.element || one.start - other.start || one.end - other.end;
  const all = rows().map((row) => spanOf(row.dataset.span));
  const beyond = choice.span ? all.filter((span) => order(span, choice.span) * direction > 0) : all;
  const next = beyond.at(direction > 0 ? 0 : -1);
  if (next) focusOn(next);
}

/** Any edges that were being moved are saved first, so that the action sees the span as it looks. */
const settled =
  (act) =>
  (...values) => {
    commit();
    if (choice.showsPalette) choose(choice.span);
    act(...values);
  };

export const actions = Object.fromEntries(
  Object.entries({
    accept: () => choice.span && edits.accept(choice.span),
    remove: () => canChange() && edits.remove(choice.span),
    takeBack: () => choice.span && edits.takeBack(choice.span),
    acceptAll: () => edits.accept(...shownSuggestions()),
    complete: () => edits.complete(shownSuggestions(), hiddenSuggestions()),
    completeOne: (only) => {
      const isItsOwn = (span) => String(span.element) === only;
      edits.complete(shownSuggestions().filter(isItsOwn), hiddenSuggestions().filter(isItsOwn), only);
    },
    reopen: edits.reopen,
    undo: edits.undo,
    redo: edits.redo,
  }).map(([name, act]) => [name, settled(act)]),
);

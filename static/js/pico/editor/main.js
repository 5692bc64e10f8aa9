// The reading page's editor. The server draws the spans, and these modules change them.
import { actions, focusOn } from "./actions.js";
import { choice, commit, forget, isResizing } from "./choice.js";
import { draw } from "./drawing.js";
import { addWords, pending } from "./edits.js";
import "./keyboard.js";
import { address, keyOf, spanOf, state } from "./page.js";
import "./pointer.js";
import { go, queue, save, saved } from "./saving.js";

const byId = (id) => document.getElementById(id);
const [note, words] = [byId("note"), byId("words")];
const unsentNotes = new Map();

byId("undo").addEventListener("click", actions.undo);
byId("redo").addEventListener("click", actions.redo);
byId("open-help").addEventListener("click", () => byId("help").showModal());

byId("add").addEventListener("submit", async (event) => {
  event.preventDefault();
  if (await addWords(event.submitter.value, words.value)) words.value = "";
});
// Enter would choose the first element unasked.
words.addEventListener("keydown", (event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  words.nextElementSibling.focus();
});

byId("write").addEventListener("submit", (event) => {
  event.preventDefault();
  save({ note: note.value });
  note.value = "";
});
byId("notes").addEventListener("click", ({ target: { dataset } }) => {
  if (dataset.note && confirm("Delete this note?")) save({ delete_note: dataset.note });
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  commit();
  if (link.rel) go(link.pathname + link.search);
  else if (queue.length) saved().then(() => location.assign(link.href));
  else return;
  event.preventDefault();
});
addEventListener("popstate", () => {
  commit();
  if (location.pathname + location.search !== address) go(location.pathname + location.search, false);
});
addEventListener("beforeunload", (event) => {
  if (queue.length || isResizing() || note.value || [...unsentNotes.values()].some(Boolean)) event.preventDefault();
});

document.addEventListener("page-shown", ({ detail: { left } }) => {
  const key = choice.span && keyOf(choice.span);
  if (left || (key && !state.spans[key] && !pending().has(key))) forget();
  if (!left) return;
  unsentNotes.set(left, note.value);
  note.value = unsentNotes.get(address) ?? "";
  unsentNotes.delete(address);
  byId("spoken").textContent = document.title;
});

draw();
const linked = location.hash.replace("#span-", "");
if (state.spans[linked]) focusOn(spanOf(linked));

// A campaign's practice, test and labelling. Nothing that the worker does waits for the network.
import { Batch } from "./batch.js";
import { Outbox } from "./outbox.js";

const DOUBLE_CLICK_MS = 400;
const WAITING = "You can go on, or get your code, once your answers have been sent. Keep this page open.";

const $ = (id) => document.getElementById(id);
const first = JSON.parse($("batch").textContent);
const { worker, key, next: nextPreview } = $("work").dataset;
const outbox = worker ? new Outbox(worker, key, { has: () => batch.ids, onBatch, onTrouble }) : null;
const unsent = (task) => outbox?.get(task);
const batch = new Batch(first, unsent);
const isTest = first.stage.endsWith("test");

let answered = first.answered + first.order.filter((task) => unsent(task)?.reply).length;
let shown = { card: undefined, at: 0 };
let explaining = false;
// A test's last answer ends the try, so it waits here until the worker hands it in.
let lastReply = "";
let wantsAbstract = false;
let isOver = false;
let trouble = "";

function answer(reply) {
  const card = batch.current;
  if (!card || explaining) return;
  answered += 1;
  if (isTest && batch.isAtLast) {
    lastReply = reply;
    return stopToSay("", "That was the last sentence.", "Until you hand in, you can undo.");
  }
  give(card, reply);
  if (card.lesson) explain(card.lesson, reply);
  else goOn();
}

function give(card, reply) {
  card.revision += 1;
  const seconds = Math.round(performance.now() - shown.at) / 1000;
  outbox?.put({ task: card.id, reply, revision: card.revision, seconds });
}

function goOn() {
  if (lastReply) give(batch.current, lastReply);
  lastReply = "";
  explaining = false;
  batch.advance();
  draw();
}

function undo() {
  if (!lastReply) {
    batch.undo();
    give(batch.current, "");
  }
  [lastReply, explaining] = ["", false];
  answered -= 1;
  draw();
}

function explain(lesson, reply) {
  if (reply === lesson.answer) stopToSay("success", `Right, it is a ${lesson.answer}.`, lesson.explanation);
  else stopToSay("warning", `The answer is ${lesson.answer}.`, lesson.explanation);
}

function stopToSay(tone, feedback, explanation) {
  explaining = true;
  $("lesson").className = `notice ${tone}`;
  $("feedback").textContent = feedback;
  $("explanation").textContent = explanation;
  draw();
  $("next").focus();
}

function onBatch(latest) {
  trouble = "";
  isOver = !outbox.size && (latest.stage !== first.stage || !latest.order.length);
  if (latest.stage === first.stage) {
    batch.update(latest, unsent);
    if (!outbox.size) answered = latest.answered + Boolean(lastReply);
  }
  draw();
}

function onTrouble(status) {
  trouble = status === 507 ? "The server's disk is full." : "No connection.";
  draw();
}

function draw() {
  const card = batch.current;
  const isStranded = outbox && !outbox.size && !card;
  if ((isOver || isStranded) && !explaining) return location.reload();
  if (nextPreview && !card) return location.assign(nextPreview);
  $("count").textContent = `${answered} of ${first.total} answered`;
  const kept = outbox?.size === 1 ? "1 answer is kept" : `${outbox?.size} answers are kept`;
  $("saving").textContent = trouble && `${trouble} ${kept}, and will be sent.`;
  Object.assign($("bar"), { max: first.total, value: answered });
  $("lesson").hidden = !explaining;
  $("answers").hidden = explaining;
  for (const button of document.querySelectorAll("[data-reply], #show-similar")) button.disabled = !card;
  if ($("undo")) $("undo").disabled = !(batch.canUndo || lastReply);
  if (card !== shown.card || !card) show(card);
  drawAbstract(card);
}

function show(card) {
  shown = { card, at: performance.now() };
  $("similar").hidden = true;
  $("sentence").textContent = card?.text ?? (trouble ? WAITING : "One moment…");
  if (!card) return;
  if ($("card").getBoundingClientRect().top < 0) scrollTo(0, 0);
  for (const part of document.querySelectorAll("[data-element]")) {
    part.hidden = Number(part.dataset.element) !== card.element;
    if (!part.hidden && part.dataset.colour) $("work").className = part.dataset.colour;
  }
}

function drawAbstract(card) {
  if (!$("show-abstract")) return;
  const hasOne = card?.before !== undefined;
  $("show-abstract").disabled = !hasOne;
  $("show-abstract").ariaPressed = wantsAbstract;
  $("abstract").hidden = !(hasOne && wantsAbstract);
  if (!hasOne) return;
  const [before, sentence, after] = $("abstract").querySelector(".prose").children;
  [before.textContent, sentence.textContent, after.textContent] = [card.before, card.text, card.after];
}

async function showSimilar() {
  const card = batch.current;
  const panel = Object.assign($("similar"), { hidden: false, textContent: "Looking…" });
  const page = await fetch(`similar/${card.id}/`).then((reply) => reply.ok && reply.text()).catch(() => null);
  if (card !== batch.current) return;
  if (page) panel.innerHTML = page;
  else panel.textContent = "Similar sentences need a connection. You can go on without them.";
  panel.scrollIntoView({ block: "nearest" });
}

$("work").addEventListener("click", ({ target, detail: clicks }) => {
  // The next sentence is there at once, so a double click's second half would answer it unread.
  if (clicks > 1 && performance.now() - shown.at < DOUBLE_CLICK_MS) return;
  const reply = target.closest("[data-reply]")?.dataset.reply;
  if (reply) answer(reply);
});
$("next").addEventListener("click", ({ detail: clicks }) => clicks < 2 && goOn());
$("undo")?.addEventListener("click", undo);
$("show-similar")?.addEventListener("click", showSimilar);
$("show-abstract")?.addEventListener("click", () => {
  wantsAbstract = !wantsAbstract;
  draw();
  $("abstract").scrollIntoView({ block: "nearest" });
});

draw();
outbox?.send();

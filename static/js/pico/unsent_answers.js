// Every page of a campaign sends the answers that this browser still holds, whoever gave them and whenever.
import { deliver, keptAnswers } from "./outbox.js";
import { showNotice, tell } from "./notice.js";

const atWork = document.getElementById("work")?.dataset.worker;
const ending = document.querySelector("[data-ending]")?.dataset.ending;

showNotice();
let saved = 0;
for (const [worker, answers] of keptAnswers()) {
  // Those of the worker who is at work go through that page's own outbox.
  if (worker !== atWork) saved += await deliver(worker, answers, { hasCookie: worker === ending });
}
if (saved && !atWork) {
  tell({ saved });
  // The page may have a new total to show, or know the worker again.
  location.reload();
}

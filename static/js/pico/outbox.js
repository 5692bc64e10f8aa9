// Keeps a worker's answers in the browser until the server has them, across reloads and restarts.
// The server knows a repeat by its revision, so sending twice is safe.
import { tell, withStorage } from "./notice.js";

const PREFIX = "picolight:";
const RETRY_MS = [500, 1000, 2000, 4000];
const TIMEOUT_MS = 20000;
const MOST_AT_ONCE = 200;

export class Outbox {
  #waiting;
  #sending = false;
  #isStored = true;

  /** Each answer is kept with the worker's `key`. `has` lists the cards that need not be sent again. */
  constructor(worker, key, { has, onBatch, onTrouble }) {
    Object.assign(this, { worker, key, has, onBatch, onTrouble });
    this.#waiting = new Map(keptAnswers().get(worker)?.map((answer) => [answer.task, { key, ...answer }]));
    addEventListener("beforeunload", (event) => {
      if (this.size && !this.#isStored) event.preventDefault();
    });
  }

  get size() {
    return this.#waiting.size;
  }

  get(task) {
    return this.#waiting.get(task);
  }

  put(given) {
    const answer = { key: this.key, ...given };
    this.#waiting.set(answer.task, answer);
    this.#isStored = withStorage((storage) => {
      storage.setItem(nameOf(this.worker, answer), JSON.stringify(answer));
      return true;
    });
    this.send();
  }

  async send() {
    if (this.#sending) return;
    this.#sending = true;
    for (let failures = 0; this.size; ) {
      const answers = [...this.#waiting.values()].slice(0, MOST_AT_ONCE);
      const { reply: batch, status } = await post("answers/", { worker: this.worker, answers, has: this.has() });
      // The cookie is gone, or is someone else's.
      const reply = batch || (status === 403 && (await postByKey(answers)));
      if (reply) {
        failures = 0;
        for (const answer of answers) this.#forget(answer);
        if (reply.lost) tell({ lost: reply.lost });
        if (batch) this.onBatch(batch);
        else if (!this.size) location.reload();
      } else {
        this.onTrouble(status);
        await pause(failures++);
      }
    }
    this.#sending = false;
  }

  #forget(answer) {
    if (this.#waiting.get(answer.task) !== answer) return; // It was undone or changed on the way.
    this.#waiting.delete(answer.task);
    unstore(this.worker, answer);
  }
}

/** By worker. */
export function keptAnswers() {
  const kept = new Map();
  withStorage((storage) => {
    for (const name of Object.keys(storage).filter((name) => name.startsWith(PREFIX))) {
      const worker = name.split(":")[1];
      kept.set(worker, [...(kept.get(worker) ?? []), JSON.parse(storage.getItem(name))]);
    }
  });
  return kept;
}

/** For answers whose own page is closed. Gives how many were saved. */
export async function deliver(worker, kept, { hasCookie }) {
  const answers = kept.filter((answer) => hasCookie || answer.key).slice(0, MOST_AT_ONCE);
  for (let failures = 0; answers.length; await pause(failures++)) {
    const reply = answers[0].key ? await postByKey(answers) : (await post("answers/", { worker, answers })).reply;
    if (!reply) continue;
    for (const answer of answers) unstore(worker, answer);
    if (reply.lost) tell({ lost: reply.lost });
    return answers.filter((answer) => answer.reply).length - reply.lost;
  }
  return 0;
}

const nameOf = (worker, answer) => `${PREFIX}${worker}:${answer.task}`;
const pause = (failures) => new Promise((wake) => setTimeout(wake, RETRY_MS[failures] ?? RETRY_MS.at(-1)));
const postByKey = async (answers) => (await post("/crowd/answers/", { key: answers[0].key, answers })).reply;

/** Unless another tab has put a newer answer in its place. */
function unstore(worker, answer) {
  withStorage((storage) => {
    const stored = JSON.parse(storage.getItem(nameOf(worker, answer)));
    if (stored?.revision === answer.revision && stored.reply === answer.reply) storage.removeItem(nameOf(worker, answer));
  });
}

async function post(address, body) {
  try {
    const response = await fetch(address, {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-CSRFToken": /(?:^|; )csrftoken=(\w+)/.exec(document.cookie)?.[1] },
      body: JSON.stringify({ ...body, answers: body.answers.map(({ key, ...answer }) => answer) }),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    return { reply: response.ok && (await response.json()), status: response.status };
  } catch {
    return { status: 0 };
  }
}

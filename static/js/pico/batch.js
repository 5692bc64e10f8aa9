const MOST_UNDOS = 20;

/** A worker's tasks, each as a card to show: those still to do, the first on screen, and those that undo can bring back. */
export class Batch {
  #answered = [];
  #toDo = [];

  /** Takes the batch that came with the page. Answers and undos that are still `unsent` are newer than it. */
  constructor({ behind, ...batch }, unsent) {
    const cards = [...behind, ...batch.cards];
    for (const card of cards) card.revision = Math.max(card.revision, unsent(card.id)?.revision ?? 0);
    const isAnswered = (card) => (unsent(card.id) ? unsent(card.id).reply : behind.includes(card));
    this.#answered = cards.filter(isAnswered).slice(-MOST_UNDOS);
    this.#toDo = cards.filter((card) => !isAnswered(card));
  }

  get current() {
    return this.#toDo[0];
  }

  get isAtLast() {
    return this.#toDo.length === 1;
  }

  get canUndo() {
    return this.#answered.length > 0;
  }

  get ids() {
    return [...this.#answered, ...this.#toDo].map((card) => card.id);
  }

  advance() {
    this.#answered = [...this.#answered, this.#toDo.shift()].slice(-MOST_UNDOS);
  }

  undo() {
    this.#toDo.unshift(this.#answered.pop());
  }

  /** Takes the server's batch, which knows nothing yet of what is `unsent`. */
  update({ order, cards }, unsent) {
    const stays = (card, place) => place === 0 || order.includes(card.id) || unsent(card.id);
    this.#toDo = this.#toDo.filter(stays);
    const known = this.ids;
    for (const card of cards) {
      const answer = unsent(card.id);
      if (answer) card.revision = Math.max(card.revision, answer.revision);
      if (!known.includes(card.id) && !answer?.reply) this.#toDo.push(card);
    }
  }
}

const MOST_UNDOS = 20;

/** The cards that a worker has ahead of them, the first on screen, and those that undo can bring back. */
export class Deck {
  #behind = [];
  #ahead = [];

  /** Takes the page's first hand. Answers that are still `unsent` are the latest, and undos are in hand again. */
  constructor({ behind, ...hand }, unsent) {
    const cards = [...behind, ...hand.cards];
    for (const card of cards) card.revision = Math.max(card.revision, unsent(card.id)?.revision ?? 0);
    const isAnswered = (card) => (unsent(card.id) ? unsent(card.id).reply : behind.includes(card));
    this.#behind = cards.filter(isAnswered).slice(-MOST_UNDOS);
    this.#ahead = cards.filter((card) => !isAnswered(card));
  }

  get current() {
    return this.#ahead[0];
  }

  get isAtLast() {
    return this.#ahead.length === 1;
  }

  get canUndo() {
    return this.#behind.length > 0;
  }

  get ids() {
    return [...this.#behind, ...this.#ahead].map((card) => card.id);
  }

  advance() {
    this.#behind = [...this.#behind, this.#ahead.shift()].slice(-MOST_UNDOS);
  }

  undo() {
    this.#ahead.unshift(this.#behind.pop());
  }

  /** Takes the server's hand, which knows nothing yet of what is `unsent`. */
  update({ order, cards }, unsent) {
    const stays = (card, place) => place === 0 || order.includes(card.id) || unsent(card.id);
    this.#ahead = this.#ahead.filter(stays);
    const known = this.ids;
    for (const card of cards) {
      const answer = unsent(card.id);
      if (answer) card.revision = Math.max(card.revision, answer.revision);
      if (!known.includes(card.id) && !answer?.reply) this.#ahead.push(card);
    }
  }
}

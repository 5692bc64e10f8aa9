// What became of answers that were kept in the browser. It stays, from page to page, until it is closed.
const NAME = "picolight-notice";
const panel = document.getElementById("kept");
let counts = { saved: 0, lost: 0, ...JSON.parse(withStorage((storage) => storage.getItem(NAME)) ?? "{}") };

export function tell({ saved = 0, lost = 0 }) {
  counts = { saved: counts.saved + saved, lost: counts.lost + lost };
  withStorage((storage) => storage.setItem(NAME, JSON.stringify(counts)));
  showNotice();
}

export function showNotice() {
  const { saved, lost } = counts;
  const answers = (count) => (count === 1 ? "1 answer" : `${count} answers`);
  const news = [
    saved && `Saved ${answers(saved)} that this browser had kept.`,
    lost &&
      `${answers(lost)} from this browser could not be saved. That happens when you have answered the same sentence on another device, or it is no longer yours to answer.`,
  ];
  panel.querySelector("p").textContent = news.filter(Boolean).join(" ");
  panel.hidden = !(saved || lost);
}

panel.querySelector("button").addEventListener("click", () => tell({ saved: -counts.saved, lost: -counts.lost }));

/** Gives nothing where the storage is blocked or full. */
export function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

"""A campaign under load: how soon the next sentence is painted on a slow line, while 50 workers answer.

It runs on SQLite, or in a throwaway database on DATABASE_URL's server.
"""

import csv
import json
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from playwright.sync_api import Page, expect, sync_playwright

from benchmarks._campaign import (
    SECONDS_PER_ANSWER,
    VOTES_PER_SENTENCE,
    OpenCampaign,
    SimulatedWorker,
    Timings,
    open_campaign,
    schedule,
)
from benchmarks._corpora import records
from benchmarks._harness import data_folder
from benchmarks._installation import Installation, find_chromium, throwaway_database, wait_for

WORKERS = 50
ANSWERS_EACH = 40
SLOW_LINE = {"offline": False, "latency": 2000, "downloadThroughput": 50_000, "uploadThroughput": 50_000}
# From a key press to the end of the first frame that has another sentence.
STOPWATCH = """() => {
  window.waits = [];
  const sentence = document.getElementById("sentence");
  addEventListener("keydown", ({ timeStamp }) => {
    const before = sentence.textContent;
    const look = () => [before, "One moment…"].includes(sentence.textContent)
      ? requestAnimationFrame(look)
      : setTimeout(() => waits.push(performance.now() - timeStamp));
    requestAnimationFrame(look);
  }, { capture: true });
}"""


def main() -> None:
    abstracts = records(data_folder(__doc__), "pico-data/train")
    with (
        TemporaryDirectory() as scratch,
        throwaway_database() as database,
        Installation(Path(scratch), DATABASE_URL=database, PICOLIGHT_STARTER="none") as app,
    ):
        print(f"Preparing a campaign on {len(abstracts):,} abstracts", file=sys.stderr)
        campaign, saves = open_campaign(app, abstracts), Timings()
        print(f"{WORKERS} workers and a browser are answering", file=sys.stderr)
        with ThreadPoolExecutor(WORKERS + 1) as pool:
            browser = pool.submit(_paint_times, campaign.link, campaign.truth)
            list(pool.map(lambda seed: _work(campaign, saves, random.Random(seed)), range(WORKERS)))
            replies, paints = saves.milliseconds, browser.result()
        sheet = csv.DictReader(
            app.request("GET", f"{campaign.path}/export/votes").content.decode("utf-8-sig").splitlines()
        )
        figures = {
            "database": "postgresql" if database else "sqlite",
            "next_sentence_median_ms": round(median(paints)),
            "next_sentence_worst_ms": round(max(paints)),
            "save_median_ms": round(median(replies)),
            "save_p95_ms": round(quantiles(replies, n=20)[-1]),
            "answers_given": len(replies) + len(saves.failures) + len(paints),
            "answers_stored": app.api("GET", campaign.path)["paid_answers"],
            "most_votes_on_a_sentence": max(Counter(row["sentence"] for row in sheet).values()),
            "votes_per_sentence": VOTES_PER_SENTENCE,
        }
    print(json.dumps(figures))


def _work(campaign: OpenCampaign, saves: Timings, chance: random.Random) -> None:
    time.sleep(chance.uniform(0, 5 * SECONDS_PER_ANSWER))
    worker = SimulatedWorker(campaign, chance)
    saves.follow(schedule(time.monotonic(), ANSWERS_EACH, SECONDS_PER_ANSWER, chance), worker.answer)


def _paint_times(link: str, truth: dict[str, int]) -> list[float]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=find_chromium()).new_page()
        page.goto(link)
        page.get_by_role("button", name="I agree").click()
        page.get_by_role("button", name="Start").click()
        expect(page.get_by_text("0 of")).to_be_visible(timeout=60_000)
        while page.locator("#lesson").is_hidden():
            _answer_by_key(page, truth)
        page.get_by_role("button", name="Hand in the test").click()
        expect(page.get_by_text("0 of 200")).to_be_visible(timeout=60_000)
        page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", SLOW_LINE)
        page.evaluate(STOPWATCH)
        for _ in range(ANSWERS_EACH):
            page.wait_for_timeout(1000 * SECONDS_PER_ANSWER)
            _answer_by_key(page, truth)
        wait_for(lambda: page.evaluate(f"!localStorage.length && waits.length === {ANSWERS_EACH}"))
        return page.evaluate("waits")


def _answer_by_key(page: Page, truth: dict[str, int]) -> None:
    page.keyboard.press("y" if truth[page.locator("#sentence").text_content() or ""] else "n")


if __name__ == "__main__":
    main()

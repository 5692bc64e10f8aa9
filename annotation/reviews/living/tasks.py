import time

from annotation.reviews.living import eutilities
from annotation.reviews.living.fetching import Fetcher
from annotation.reviews.living.services import FETCH
from reviewapp.jobs.running import Run, job_task

# Other projects' fetches wait for this one's thread, and a large fetch takes many minutes.
TURN_SECONDS = 5


@job_task(FETCH)
def fetch_from_pubmed(run: Run) -> None:
    deadline = time.monotonic() + TURN_SECONDS
    with eutilities.PubMed() as pubmed:
        fetcher = Fetcher(run, pubmed)
        run.say("Fetching from PubMed")
        while fetcher.step():
            time.sleep(fetcher.fetch.stumbles * eutilities.BACKOFF_SECONDS)
            if time.monotonic() >= deadline and run.holds_up_others():
                run.step_aside()
                return

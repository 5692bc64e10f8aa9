from annotation.pico.review.highlighting import store_readings
from annotation.pico.training import archives
from annotation.pico.training.comparison import COMPARING, SAMPLE, development_documents, side_of
from annotation.pico.training.models import Comparison
from annotation.pico.training.reading import read
from inference.errors import ModelError
from reviewapp.errors import Refusal
from reviewapp.jobs.running import Run, job_task


@job_task(COMPARING)
def read_to_compare(run: Run) -> None:
    """Its readings stay hidden from reviewers."""
    comparison = Comparison.objects.get(job=run.job_id)
    project, numbers = comparison.project, comparison.versions
    documents = list(development_documents(project).prefetch_related("sentences")[:SAMPLE])
    run.say(f"Finding spans in {len(documents)} development abstracts")
    for done, number in enumerate(numbers):
        run.advance(done, len(numbers))
        model = archives.load_version(project, number)
        try:
            findings, _ = read(model, documents, side_of(project, number), run.check)
        except ModelError as error:
            raise Refusal(str(error)) from error
        with run.writing():
            project.lock()
            store_readings(findings)
    with run.writing():
        run.advance(len(numbers), len(numbers))
        run.finish("They are ready to compare")

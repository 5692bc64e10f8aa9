"""The Teach pages: the list of elements, and one element's five steps."""

from collections.abc import Callable
from functools import wraps
from itertools import pairwise
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe
from more_itertools import flatten

from annotation.documents.corpus.models import Sentence
from annotation.pico.review.highlighting import live_versions
from annotation.pico.teaching import answers, checking, services
from annotation.pico.teaching.models import Said, hold_next
from annotation.projects.access import View, project_view
from annotation.projects.models import Element, Membership, Role
from inference.spans.evaluation import Ranges
from inference.teaching.checking import LEAST_ABSTRACTS, LEAST_WITH_SPANS
from inference.teaching.choosing import EXAMPLES_WANTED
from inference.text.words import touched_words, word_offsets
from reviewapp.pages import back, cleaned, form_for, refusals_in
from reviewapp.plots import HEIGHT, WIDTH, polyline

STEPS = {"say": "Say it", "show": "Show it", "answer": "Answer", "check": "Check it", "use": "Use it"}
GUESSES_SHOWN = 10
# About where more answers stop paying quickly. The page suggests it, and enforces nothing.
ANSWERS_WANTED = 300


def _lines(example: str) -> forms.Textarea:
    return forms.Textarea({"rows": 2, "placeholder": f"Such as: {example}"})


class WordingForm(forms.ModelForm):
    class Meta:
        model = Element
        fields = ["name", "question", "ask", "seed_words"]
        labels = {"question": "The yes/no question"}
        help_texts = {"question": "It is asked of one sentence at a time."}
        widgets = {
            "name": forms.TextInput({"placeholder": "Such as: Follow-up"}),
            "question": _lines("Does this sentence say how long people were followed?"),
            "ask": _lines("How long were the participants followed?"),
            "seed_words": _lines("followed, follow-up"),
        }

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.fields["ask"].required = True

    def clean(self) -> dict[str, Any]:
        """Each is one line, whatever its box allows. Seed words may be typed one to a line."""
        breaks = {"seed_words": ", "}
        return {
            name: breaks.get(name, " ").join(text.splitlines()) for name, text in self.cleaned_data.items()
        }


class RowForm(forms.Form):
    """Names the sentence, abstract or answer that a button is about."""

    id = forms.IntegerField(min_value=1, max_value=2**63 - 1)


class AnswerForm(RowForm):
    said = forms.ChoiceField(choices=Said.choices)


class WordsForm(forms.Form):
    """The numbers of the ticked words. They come in one field, since there can be thousands."""

    words = forms.RegexField(r"^\s*(?:\d{1,8}(?:\s+|$))*$", required=False)


def element_view(role: Role) -> Callable[[View], View]:
    """As `project_view`. The view gets the element too."""

    def decorate(view: View) -> View:
        @project_view(role)
        @wraps(view)
        def found(request: HttpRequest, member: Membership, element_id: int) -> HttpResponseBase:
            return view(request, member, get_object_or_404(member.project.elements, id=element_id))

        return found

    return decorate


@require_safe
@project_view(Role.REVIEWER)
def index(request: HttpRequest, member: Membership) -> HttpResponse:
    return _index(request, member, WordingForm())


@require_POST
@project_view(Role.ADMIN)
def create(request: HttpRequest, member: Membership) -> HttpResponse:
    form = form_for(request, WordingForm)
    if form.is_valid():
        with refusals_in(form):
            return _to_step(services.define(member.project, None, **form.cleaned_data), "say")
    return _index(request, member, form)


@require_safe
@element_view(Role.REVIEWER)
def detail(request: HttpRequest, member: Membership, element: Element) -> HttpResponse:
    return _steps(request, member, element, request.GET.get("step", ""), WordingForm(instance=element))


@require_POST
@element_view(Role.ADMIN)
def reword(request: HttpRequest, member: Membership, element: Element) -> HttpResponse:
    form = form_for(request, WordingForm, instance=Element.objects.get(id=element.id))
    if form.is_valid():
        with refusals_in(form):
            services.define(member.project, element, **form.cleaned_data)
            return _to_step(element, "say")
    return _steps(request, member, element, "say", form)


@require_POST
@element_view(Role.REVIEWER)
def answer(request: HttpRequest, member: Membership, element: Element) -> HttpResponse:
    if "undo" in request.POST:
        answers.undo_answer(element, member.user, cleaned(RowForm(request.POST))["id"])
        return back(request)
    given = cleaned(AnswerForm(request.POST))
    sentence = get_object_or_404(Sentence, id=given["id"], document__project=member.project)
    answers.answer(element, member.user, sentence, given["said"], _marked(request, sentence.text))
    services.start_if_due(element)
    return back(request)


@require_POST
@element_view(Role.REVIEWER)
def mark(request: HttpRequest, member: Membership, element: Element) -> HttpResponse:
    document = get_object_or_404(member.project.documents, id=cleaned(RowForm(request.POST))["id"])
    if "undo" in request.POST:
        checking.unmark(element, member.user, document.id)
    else:
        checking.mark(element, member.user, document.id, _marked(request, document.text))
    return _to_step(element, "check")


@require_POST
@element_view(Role.REVIEWER)
def learn(request: HttpRequest, member: Membership, element: Element) -> HttpResponse:
    services.start_now(element)
    return back(request)


@require_POST
@element_view(Role.ADMIN)
def campaign(request: HttpRequest, member: Membership, element: Element) -> HttpResponse:
    return redirect("campaign", member.project_id, services.send_to_campaign(element).id)


def _index(request: HttpRequest, member: Membership, form: WordingForm) -> HttpResponse:
    live = live_versions(member.project)
    rows = [
        (
            element,
            live.get(element),
            answers.count_examples(element),
            services.count_answers(element) if element.ask else 0,
        )
        for element in member.project.elements.filter(deletion=None)
    ]
    return render(request, "pico/teaching/index.html", {"rows": rows, "form": form})


def _steps(
    request: HttpRequest, member: Membership, element: Element, step: str, form: WordingForm
) -> HttpResponse:
    examples, answered = answers.count_examples(element), services.count_answers(element)
    check, job = checking.check_of(element, scored=step in ("check", "use")), services.latest_job(element)
    is_done = {
        "say": bool(element.ask),
        "show": examples >= EXAMPLES_WANTED,
        "answer": answered >= ANSWERS_WANTED,
        "check": check.is_enough,
        "use": any(one.is_live and one.number for one in check.versions),
    }
    if step not in STEPS:
        return _to_step(element, "use" if is_done["use"] else next(one for one in STEPS if not is_done[one]))
    step = step if element.ask else "say"
    context: dict[str, Any] = {
        "element": element,
        "step": step,
        "steps": [(key, label, is_done[key]) for key, label in STEPS.items()],
        "examples": examples,
        "answered": answered,
        "wanted": {"examples": EXAMPLES_WANTED, "answers": ANSWERS_WANTED},
        "least": {"abstracts": LEAST_ABSTRACTS, "with_spans": LEAST_WITH_SPANS},
        "check": check,
        "newest": check.versions[0] if check.versions else None,
        "curve": _learning_curve(check),
        "is_live": is_done["use"],
        "job": job,
        "live": bool(job and job.is_active),
    }
    prompts = answers.open_prompts(element)
    if step == "say":
        shown = prompts.filter(is_about_words=False)[:GUESSES_SHOWN]
        context |= {"form": form, "guesses": [(one, _pieces(one.sentence.text, one.spans)) for one in shown]}
    elif step in ("show", "answer"):
        prompt = hold_next(prompts, member.user)
        context |= {
            "prompt": prompt,
            "words": _words(prompt.sentence.text, prompt.spans) if prompt else (),
            "last": element.teacher_answers.filter(teacher=member.user).last(),
        }
    elif step == "check":
        sample = checking.sample_of(element)
        abstract = hold_next(sample.filter(marked_at=None), member.user)
        context |= {
            "abstract": abstract,
            "words": _words(abstract.document.text, abstract.spans) if abstract else (),
            "last": sample.filter(marked_by=member.user).order_by("marked_at").last(),
        }
    return render(request, f"pico/teaching/{step}.html", context)


def _words(text: str, spans: Ranges) -> list[dict[str, Any]]:
    """Each word with the space after it, and whether it is marked."""
    offsets = word_offsets(text)
    marked = set(touched_words(offsets, spans))
    return [
        {"text": text[start:end], "space": text[end:following], "is_marked": number in marked}
        for number, ((start, end), (following, _)) in enumerate(pairwise([*offsets, (0, 0)]))
    ]


def _pieces(text: str, spans: Ranges) -> list[dict[str, Any]]:
    """The text, cut at the edges of its spans."""
    edges = pairwise([0, *flatten(spans), len(text)])
    return [{"text": text[start:end], "is_marked": n % 2} for n, (start, end) in enumerate(edges)]


def _marked(request: HttpRequest, text: str) -> Ranges:
    """The spans of the ticked words."""
    numbers = cleaned(WordsForm(request.POST))["words"].split()
    return answers.spans_of_words(text, list(map(int, numbers)))


def _learning_curve(check: checking.Check) -> dict[str, Any] | None:
    """F1 and its interval against the number of answers, for the versions that were taught here."""
    points = sorted((one.answers, one.accuracy.f1) for one in check.versions if one.answers and one.accuracy)
    if len(points) < 2:
        return None
    most = points[-1][0]
    band = [(x, f1.high) for x, f1 in points] + [(x, f1.low) for x, f1 in reversed(points)]
    line = polyline([(x, f1.value) for x, f1 in points], most, 1)
    return {"line": line, "band": polyline(band, most, 1), "most": most, "box": f"0 0 {WIDTH} {HEIGHT}"}


def _to_step(element: Element, step: str) -> HttpResponse:
    return redirect(f"{reverse('teach-element', args=[element.project_id, element.id])}?step={step}")

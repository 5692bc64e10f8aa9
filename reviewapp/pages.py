"""What every app's pages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django.conf import settings
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.forms import BaseForm
from django.forms.renderers import TemplatesSetting
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, StreamingHttpResponse
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme
from django.utils.text import slugify

from reviewapp.errors import Refusal

PAGE_SIZE = 25
# In a box that filters a list. It has room for a pasted title.
MAX_SEARCH_CHARS = 500
CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "jsonl": "application/jsonl; charset=utf-8",
    "conll": "text/plain; charset=utf-8",
    "ris": "application/x-research-info-systems; charset=utf-8",
    "svg": "image/svg+xml; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

Form = TypeVar("Form", bound=BaseForm)


def wants_fragment(request: HttpRequest) -> bool:
    return request.headers.get("HX-Request") == "true"


def back(request: HttpRequest) -> HttpResponse:
    """Redirects to the page that the user was on."""
    page = request.headers.get("Referer", "")
    return HttpResponseRedirect(page if url_has_allowed_host_and_scheme(page, request.get_host()) else "/")


def link_to_share(request: HttpRequest, path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def download(
    name: str, extension: str, lines: Iterable[str | bytes], content_type: str = ""
) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        lines,
        content_type=content_type or CONTENT_TYPES[extension],
        headers={"Content-Disposition": content_disposition_header(True, f"{slugify(name)}.{extension}")},
    )


def page_of(request: HttpRequest, rows: QuerySet[Any] | list[Any], count: int | None = None) -> Page[Any]:
    """The page of rows that the request asks for. Give `count` where it is known, to spare a query."""
    paginator = Paginator(rows, PAGE_SIZE)
    if count is not None:
        paginator.count = count
    return paginator.get_page(request.GET.get("page"))


def form_for(request: HttpRequest, form_class: type[Form], **options: Any) -> Form:
    """A form that is filled from the request on a POST. Otherwise it is blank, and so never valid."""
    if request.method == "POST":
        return form_class(data=request.POST, files=request.FILES, **options)
    return form_class(**options)


def cleaned(form: BaseForm) -> dict[str, Any]:
    """The values of a form that is sent by a button, and so has nowhere to show its errors."""
    if not form.is_valid():
        for errors in form.errors.as_data().values():
            if errors[0].code == "max_length" and errors[0].params:
                raise Refusal(
                    f"That is too long. It can have {errors[0].params['limit_value']:,} characters."
                )
        raise Refusal("That request was incomplete or out of date. Reload the page and try again.")
    return form.cleaned_data


@contextmanager
def refusals_in(form: BaseForm) -> Iterator[None]:
    """Shows a refusal above the form, which keeps what the user typed."""
    try:
        yield
    except Refusal as refusal:
        form.add_error(None, str(refusal))


class Renderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"

from dataclasses import asdict
from math import ceil, sqrt
from typing import Any
from urllib.parse import urlencode

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render

from annotation.findings.concepts.vocabularies import standing
from annotation.findings.search import evidence_map
from annotation.findings.search.completing import offers
from annotation.findings.search.facets import Tally, commonest
from annotation.findings.search.forms import MapForm
from annotation.findings.search.matching import Found, find
from annotation.findings.search.query import MAX_CHARS, Query, Term, handle, parameter, read_query
from annotation.findings.search.results import results
from annotation.pico.review.highlighting import HIGHLIGHTING
from annotation.projects.access import project_view
from annotation.projects.models import Element, Membership, Role
from annotation.projects.services import active_job
from reviewapp.pages import PAGE_SIZE, cleaned

BUBBLE_SIZES = 6


@project_view(Role.REVIEWER)
def search(request: HttpRequest, member: Membership) -> HttpResponse:
    project = member.project
    found = find(project, read_query(project, request.GET))
    page = Paginator(found.records.tolist(), PAGE_SIZE).get_page(request.GET.get("page"))
    facets = commonest(found, list(project.elements.all()))
    context = {
        "page": page,
        "results": results(found, page),
        "facets": [
            (element, [_facet(found.query, element, tally) for tally in tallies])
            for element, tallies in facets.items()
            if tallies
        ],
    }
    return render(request, "findings/search/results.html", _frame(found) | context)


@project_view(Role.REVIEWER)
def show_map(request: HttpRequest, member: Membership) -> HttpResponse:
    project, form = member.project, MapForm(member.project, request.GET)
    shape = cleaned(form)
    found = find(project, read_query(project, request.GET))
    drawn = evidence_map.draw(found, shape["rows"], shape["columns"], shape["size"])
    most = drawn.most or 1
    context = {
        "form": form,
        "shape": f"&{urlencode(form.data)}",
        "map": drawn,
        # A bubble's area follows its number.
        "rows": [
            (row.heading, [(cell, ceil(BUBBLE_SIZES * sqrt(cell.studies / most))) for cell in row.cells])
            for row in drawn.rows
        ],
    }
    return render(request, "findings/search/map.html", _frame(found) | context)


@project_view(Role.REVIEWER)
def suggest(request: HttpRequest, member: Membership, element_id: int) -> HttpResponse:
    element = get_object_or_404(member.project.elements, id=element_id)
    return JsonResponse({"offers": [asdict(one) for one in offers(element, request.GET.get("typed", ""))]})


def _frame(found: Found) -> dict[str, Any]:
    """For the form and the summary above both the list and the map."""
    project, query = found.project, found.query
    chips = [(meaning, query.without(meaning.term)) for meaning in found.meanings]
    return {
        "found": found,
        "query": query,
        "records": len(found.records),
        "boxes": [
            {
                "element": element,
                "parameter": parameter(element),
                "chips": [
                    chip for chip in chips if chip[0].term.element == element and not chip[0].term.exact
                ],
            }
            for element in project.elements.all()
        ],
        "exact_chips": [chip for chip in chips if chip[0].term.exact],
        "max_chars": MAX_CHARS,
        "has_records": project.documents.exists(),
        "standing": standing(project),
        "highlighting": bool(active_job(project, HIGHLIGHTING)),
    }


def _facet(query: Query, element: Element, tally: Tally) -> dict[str, Any]:
    term = Term(element, handle(tally.concept), exact=True)
    chosen = term in query.terms
    toggled = query.without(term) if chosen else query.narrowed(element, tally.concept)
    return {"term": tally.concept.term, "count": tally.count, "chosen": chosen, "query": toggled}

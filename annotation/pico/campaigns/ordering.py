"""Which abstracts a campaign asks about first."""

from collections.abc import Iterable

from django.db.models import Avg, QuerySet

from annotation.documents.corpus.models import Document
from annotation.pico.campaigns.models import Campaign
from annotation.pico.review.models import Reading
from annotation.projects.models import Element

# A small group follows the model's doubt more closely. In a large one a worker seldom meets an
# abstract twice, so that gold from elsewhere does not stand out.
WAVES = 10
SMALLEST_WAVE, LARGEST_WAVE = 8, 64


def most_doubted_first(documents: QuerySet[Document], elements: Iterable[Element]) -> list[int]:
    """Their ids. Those that the live models have not read come last."""
    ids = documents.values_list("id", flat=True)
    readings = Reading.objects.filter(shown=True, document__in=ids, element__in=elements, doubt__isnull=False)
    doubt = dict(readings.values_list("document").annotate(Avg("doubt")))
    return sorted(ids, key=lambda document: (-doubt.get(document, -1), document))


def waves_of(campaign: Campaign) -> dict[int, int]:
    """By document."""
    ranked = most_doubted_first(campaign.documents.all(), campaign.elements.all())
    size = min(max(len(ranked) // WAVES, SMALLEST_WAVE), LARGEST_WAVE)
    return {document: rank // size for rank, document in enumerate(ranked)}

"""Routes for machines: health, readiness and Prometheus metrics.

They are answered before the checks of host and scheme, since probes use a bare address. Each web host counts
its own requests, and the other metrics are read from the database.
"""

import os
from collections import Counter
from collections.abc import Iterator
from http import HTTPStatus

from django.conf import settings
from django.db import DatabaseError, connection
from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from reviewapp.jobs import presence
from reviewapp.jobs.models import SCHEDULER, Job, Queue, Status

REQUESTS = Histogram(
    "picolight_request_seconds",
    "Time until a reply began.",
    ["route", "method", "status"],
    buckets=(0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
    registry=None,
)


def health(request: HttpRequest) -> HttpResponse:
    """Whether the process answers at all. It asks nothing of the database."""
    return JsonResponse({"status": "ok"})


def readiness(request: HttpRequest) -> HttpResponse:
    """Ready while the database answers. Votes are taken without the broker or storage, and jobs wait."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1 FROM django_migrations LIMIT 1")
    except DatabaseError:
        return JsonResponse({"status": "no database"}, status=HTTPStatus.SERVICE_UNAVAILABLE)
    return JsonResponse({"status": "ok"})


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return JsonResponse({"detail": "Set PICOLIGHT_METRICS_TOKEN first."}, status=HTTPStatus.NOT_FOUND)
    given = request.headers.get("Authorization", "")
    if not constant_time_compare(given, f"Bearer {settings.METRICS_TOKEN}"):
        return JsonResponse(
            {"detail": "Send PICOLIGHT_METRICS_TOKEN as a bearer token."},
            status=HTTPStatus.UNAUTHORIZED,
            headers={"WWW-Authenticate": "Bearer"},
        )
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)
    else:
        registry.register(REQUESTS)
    registry.register(_JobMetrics())
    return HttpResponse(generate_latest(registry), content_type=CONTENT_TYPE_LATEST)


class _JobMetrics(Collector):
    def collect(self) -> Iterator[Metric]:
        try:
            found = [_jobs(), _longest_waits(), _processes()]
        except DatabaseError:
            found = []
        yield GaugeMetricFamily("picolight_database_up", "Whether the database answered.", int(bool(found)))
        yield from found


def _jobs() -> Metric:
    metric = GaugeMetricFamily("picolight_jobs", "Jobs that are on record.", labels=["queue", "status"])
    rows = Job.objects.values_list("queue", "status").annotate(Count("id")).order_by()
    counts = {(queue, status): count for queue, status, count in rows}
    for queue in Queue.values:
        for status in Status.values:
            metric.add_metric([queue, status], counts.get((queue, status), 0))
    return metric


def _longest_waits() -> Metric:
    metric = GaugeMetricFamily("picolight_oldest_waiting_job_seconds", "Since it was made.", labels=["queue"])
    waiting, now = Job.objects.filter(status=Status.WAITING), timezone.now()
    oldest = dict(waiting.values_list("queue").annotate(Min("created_at")).order_by())
    for queue in Queue.values:
        metric.add_metric([queue], (now - oldest.get(queue, now)).total_seconds())
    return metric


def _processes() -> Metric:
    metric = GaugeMetricFamily("picolight_workers", "Live job workers, and schedulers.", labels=["queue"])
    counts = Counter(queue for process in presence.alive() for queue in process.queue_names)
    for queue in [*Queue.values, SCHEDULER]:
        metric.add_metric([queue], counts[queue])
    return metric


PROBES = {"/healthz": health, "/readyz": readiness, "/metrics": metrics}

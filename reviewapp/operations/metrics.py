"""Prometheus metrics. Requests are counted by each web host, and the rest is read from the database."""

import os
from collections import Counter
from collections.abc import Iterator

from django.db import DatabaseError
from django.db.models import Count, Min
from django.utils import timezone
from prometheus_client import CollectorRegistry, Histogram, generate_latest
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


def scrape() -> bytes:
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)
    else:
        registry.register(REQUESTS)
    registry.register(FromTheDatabase())
    return generate_latest(registry)


class FromTheDatabase(Collector):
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
    metric = GaugeMetricFamily("picolight_workers", "Live workers, and schedulers.", labels=["queue"])
    counts = Counter(queue for process in presence.alive() for queue in process.queue_names)
    for queue in [*Queue.values, SCHEDULER]:
        metric.add_metric([queue], counts[queue])
    return metric

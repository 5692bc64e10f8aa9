from typing import Any

import torch
from celery import signals

from inference.encoders.device import best_device, describe
from reviewapp.jobs import presence
from reviewapp.jobs.models import Queue


@signals.worker_ready.connect
def report_device(sender: Any, **_: object) -> None:
    """Only a worker can tell, since the web process has no torch and may be on another machine."""
    queues = sorted(sender.app.amqp.queues.consume_from)
    device = torch.device("cpu") if queues == [Queue.LIGHT] else best_device()
    presence.keep_reporting(sender.hostname, queues, describe(device), device.type == "cuda")

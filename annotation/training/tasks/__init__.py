from annotation.training.tasks.devices import report_device
from annotation.training.tasks.highlight import help_to_highlight, highlight
from annotation.training.tasks.retrain import retrain

__all__ = ["help_to_highlight", "highlight", "report_device", "retrain"]

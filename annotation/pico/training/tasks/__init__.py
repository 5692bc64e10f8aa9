from annotation.pico.training.tasks.compare import read_to_compare
from annotation.pico.training.tasks.devices import report_device
from annotation.pico.training.tasks.highlight import help_to_highlight, highlight
from annotation.pico.training.tasks.retrain import retrain

__all__ = ["help_to_highlight", "highlight", "read_to_compare", "report_device", "retrain"]

from annotation.pico.review.views.listing import export, index, resume, sensitivity
from annotation.pico.review.views.reading import read

__all__ = ["export", "index", "read", "resume", "sensitivity"]

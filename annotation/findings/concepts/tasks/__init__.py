from annotation.findings.concepts.tasks.link import link_concepts
from annotation.findings.concepts.tasks.load import load_vocabulary

__all__ = ["link_concepts", "load_vocabulary"]

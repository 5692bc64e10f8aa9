"""The science: sentences, vote aggregation, spans, concepts, duplicates and ranking. No Django or Celery."""

"""The trial card: a report's design, and its spans gathered into one entry for each thing."""

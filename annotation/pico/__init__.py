"""From votes on sentences to reviewed spans: the crowd, campaigns, training and span review."""

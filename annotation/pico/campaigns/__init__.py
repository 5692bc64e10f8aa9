"""Paid labelling by strangers: joining, learning the task, quality control and pay."""

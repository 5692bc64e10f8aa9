"""Picolight with one more route, the floor that `bench load` measures a vote against."""

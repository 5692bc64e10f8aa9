"""Picolight's settings, with the floor's route."""

from reviewapp.settings import *  # noqa: F403

ROOT_URLCONF = "benchmarks._load_site.urls"

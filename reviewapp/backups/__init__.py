"""Backs up, restores and upgrades a whole installation."""

"""Backs up, restores and upgrades a whole installation. docs/backups.md describes the archive."""

"""Systematic reviews: screening, full texts, PRISMA, files of decisions, and searches that stay current."""

"""Template tags that show concepts on other apps' pages."""

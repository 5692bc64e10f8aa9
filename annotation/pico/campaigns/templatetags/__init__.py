"""Template filters for the campaigns' pages."""

"""An admin's first page: the project's totals, and what to do next."""

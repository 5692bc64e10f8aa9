"""Parts of pages that belong to screening."""

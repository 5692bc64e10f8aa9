"""Parts of pages that belong to saved searches."""

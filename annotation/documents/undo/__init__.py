"""Taking back one person's last action, on spans, screening or full texts."""

"""A log of what admins do, kept by one middleware."""

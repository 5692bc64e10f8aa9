"""Takes away what identifies a person, and leaves their work."""

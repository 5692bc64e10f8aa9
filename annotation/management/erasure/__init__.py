"""Takes away a person's access, or also what identifies them, and leaves their work."""

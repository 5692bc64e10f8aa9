"""What a project's spans say: their concepts, search over them, and the evidence table with its exports."""

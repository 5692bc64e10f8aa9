"""Model versions: training them, choosing the live ones, and running those over a project."""

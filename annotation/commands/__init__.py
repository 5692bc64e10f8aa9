"""The `picolight` commands that work on files, each a module with a `run`. They need no Django."""

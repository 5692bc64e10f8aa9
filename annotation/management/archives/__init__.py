"""Archives: a whole project as one file, which can be restored as a new project on any installation."""

"""The error that the models raise for a user to read."""


class ModelError(Exception):
    """A model cannot be trained or opened, for a reason that its user can mend."""


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]

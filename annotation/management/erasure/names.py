from secrets import token_hex


def meaningless_name() -> str:
    """With a space, so that nobody can sign up with it."""
    return f"Erased {token_hex(4)}"

"""User accounts: signing in, API tokens, password resets, rate limits and mail."""

"""Questions, votes, and the targets that votes become."""

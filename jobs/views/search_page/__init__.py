"""The search page, and its administration."""

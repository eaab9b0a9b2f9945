"""Answering a search: typos, ranking by words and meaning, and suggestions."""

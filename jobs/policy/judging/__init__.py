"""Telling a failure from a true change, and when documents may be removed."""

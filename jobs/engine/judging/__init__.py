"""Asking the judge about results, and undoing those that turn out to be failures."""

"""Documents, one by one and in lists."""

"""What a result does to a stored document and its links."""

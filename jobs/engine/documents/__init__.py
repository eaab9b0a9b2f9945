"""What a fetch result does to a stored document and its links."""

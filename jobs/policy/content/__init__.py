"""What a fetch can return: results, listings and properties."""

"""Which addresses belong to a content source."""

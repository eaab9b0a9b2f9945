"""The rows of a query as a kind of content source."""

"""When to crawl, and when to check a document again."""

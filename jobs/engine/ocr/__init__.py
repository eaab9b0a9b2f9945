"""OCR: queueing the scans that a crawl finds, recognising them, and adding their text."""

"""OCR: recognising the text of scans with Tesseract, in a process of low priority."""

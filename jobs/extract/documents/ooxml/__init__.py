"""Office Open XML: Word and PowerPoint files, and what they share with Excel's."""

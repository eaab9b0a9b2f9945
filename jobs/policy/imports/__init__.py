"""Reading the lists and settings that people upload."""

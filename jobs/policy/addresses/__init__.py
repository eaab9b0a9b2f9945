"""Reading, comparing and showing addresses."""

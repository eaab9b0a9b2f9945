"""The built-in search's index: writing entries, and finding, ranking and counting them."""

"""Text, lengths of time, limits and states, which all other rules use."""

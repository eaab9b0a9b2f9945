"""Which web pages a browser renders, what they may load, and what the outcome means."""

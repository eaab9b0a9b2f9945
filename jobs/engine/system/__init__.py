"""The first run, the secret key, restores, retention and alerts."""

"""Accounts, the secret key, restores, retention and alerts."""

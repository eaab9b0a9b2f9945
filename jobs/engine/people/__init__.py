"""Accounts and their roles, company sign-in, and the identities that a person holds."""

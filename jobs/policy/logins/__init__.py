"""Credentials, and how login pages are recognised."""

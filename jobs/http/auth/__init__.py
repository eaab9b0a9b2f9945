"""Logging in to web sites."""

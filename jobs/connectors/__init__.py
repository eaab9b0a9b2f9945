"""Kinds of content source."""

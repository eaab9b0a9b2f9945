"""Telling a web page's content from what stands around it."""

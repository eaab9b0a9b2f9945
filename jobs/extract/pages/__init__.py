"""Preparing a web page's tree, so that only its content is left."""

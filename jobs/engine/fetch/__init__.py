"""Leasing hosts, fetching their due documents, and saving the results."""

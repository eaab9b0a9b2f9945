"""Sending each output what it lacks, and auditing what it holds."""

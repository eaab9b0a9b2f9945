"""Hosts, host rules and quotas."""

"""Traps: families of addresses that a crawl stops following, and parts that it drops."""

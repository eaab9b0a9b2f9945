"""How fast a host is asked, and how much: rate limits, robots.txt and quotas."""

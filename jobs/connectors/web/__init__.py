"""The connector for web sites, sitemaps and feeds."""

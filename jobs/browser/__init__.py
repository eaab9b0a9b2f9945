"""Chromium, driven through Playwright. It has no network: its caller answers every request."""

"""The connector for folders on this machine, and for shares that are mounted on it."""

"""Taking inventories, and reading them as the listings of folders."""

"""Starting, pausing and stopping jobs, manually or by schedule."""

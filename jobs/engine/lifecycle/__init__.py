"""Starting, pausing and stopping jobs, by hand or by schedule."""

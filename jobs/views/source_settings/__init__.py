"""Adding a source, and every way of changing one."""

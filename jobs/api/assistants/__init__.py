"""The MCP endpoint, through which assistants search and read."""

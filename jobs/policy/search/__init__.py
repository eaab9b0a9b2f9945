"""The rules of the built-in search: queries, tokens, snippets and filters."""

"""The edits that an administrator makes, and previews of what they would do."""

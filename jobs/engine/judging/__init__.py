"""Finding answers that look like content but are failures, and undoing what they changed."""

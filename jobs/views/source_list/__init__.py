"""The screens for all sources: their list, acting on many, and the week view."""

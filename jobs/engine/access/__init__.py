"""Access in words for people: audiences, the names of identities, and who may find a document."""

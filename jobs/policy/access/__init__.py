"""Who may find a document: identities, access rules and audiences."""

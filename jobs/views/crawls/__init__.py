"""A source's job, its crawls and what they have found."""

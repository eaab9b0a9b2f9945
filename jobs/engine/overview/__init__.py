"""A source as a whole: the counts of its folders, and how its crawls compare."""

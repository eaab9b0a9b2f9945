"""Why a job, a host or a document is in its state. Nothing here saves a document."""

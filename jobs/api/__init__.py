"""The REST API. It changes things through `config` and `engine`, as the screens do."""

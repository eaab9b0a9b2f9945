"""Configuration as plain values, for YAML, the API and the history.

Each module has a `describe`, and a `save` that goes through the screens' forms, so that every way
in has the same checks. A key that is left out stays as it is, and a list replaces the stored one.
"""

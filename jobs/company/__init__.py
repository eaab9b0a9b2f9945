"""Clients of a company's directory (LDAP) and of its sign-in provider (OpenID Connect).

Their libraries are slow to import, so other packages import these modules where they call them.
"""

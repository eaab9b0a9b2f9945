"""What every other engine package needs."""

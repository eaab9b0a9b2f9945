"""What every other engine package needs: the unit of work, profiles and the rulebook."""

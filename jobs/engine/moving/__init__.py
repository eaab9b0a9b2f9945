"""“This site has moved”: taking all that a job knows from one prefix to another."""

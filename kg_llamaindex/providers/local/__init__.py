"""Models that run on this machine, from the 'local' extra."""

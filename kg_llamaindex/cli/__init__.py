"""The kg command. Only this package prints, reads the environment or exits."""

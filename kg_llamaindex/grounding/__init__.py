"""How text names things, and where it does."""

"""The HTTP API and the workbench. They call public methods only."""

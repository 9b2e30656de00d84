"""What is particular to each provider of models: one class for each."""

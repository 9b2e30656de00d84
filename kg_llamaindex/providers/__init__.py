"""Language and embedding models, with retries, the reply cache and usage."""

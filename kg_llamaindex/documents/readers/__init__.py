"""One reader a format: bytes in, text out. A reader refuses a file by raising InputError."""

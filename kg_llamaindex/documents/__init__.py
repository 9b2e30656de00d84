"""Files to text, and text to sentences and chunks with offsets."""

"""PDF pages to positioned lines, and lines to paragraphs."""

"""Words from images and PDFs. `reader.Reader` is the way in."""

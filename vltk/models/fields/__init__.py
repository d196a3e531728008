"""From typed values to labels on a page's units, and from the units' scores back to values."""

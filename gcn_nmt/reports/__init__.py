"""Score tables, comparisons of systems, and HTML pages."""

"""The data directory, examples as integer arrays, and their collation into batches."""

"""Find drawers: the steps of a search, from the query to its hits."""

"""Every cache of a collection, kept in step with the store and within one memory budget."""

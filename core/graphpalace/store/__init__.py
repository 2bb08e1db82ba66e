"""The record. All SQL lives here; everything else in a palace is a cache of it."""

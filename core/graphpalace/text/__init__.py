"""Words and dates: terms, passages, names and periods. Nothing here touches a palace."""

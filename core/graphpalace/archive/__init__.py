"""Take a palace out, bring it back, copy it and check it."""

"""Find drawers. Terms and vectors propose candidates, and the palace's structure ranks them."""

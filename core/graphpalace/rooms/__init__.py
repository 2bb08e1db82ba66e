"""Wings, rooms and closets as a user sees and changes them."""

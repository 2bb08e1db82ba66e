"""The rules by which the built-in redaction finds credentials."""

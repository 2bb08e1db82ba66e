"""The PostgreSQL backend. Only `database`, and what it imports, needs the driver."""

"""Prints a typed tree as SQL with the same meaning, whatever the database's collation and time zone."""

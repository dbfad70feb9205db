"""SQL text to an untyped tree. Only this package knows sqlglot."""

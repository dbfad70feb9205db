"""The logic of `check`, `preview`, `verify` and `pushdown`. It writes to no view, no registry and no database."""

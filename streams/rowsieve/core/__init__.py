"""The filter itself: bytes in, writes out, with no I/O and no clock."""

"""The core without a broker: from a file of records to standard output."""

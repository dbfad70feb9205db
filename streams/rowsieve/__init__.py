"""Exact filtered views of Debezium change topics. The public surface is the command and the topology file."""

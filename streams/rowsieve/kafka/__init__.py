"""Everything that talks to Kafka or to a schema registry. The command loads it only when it needs a broker."""

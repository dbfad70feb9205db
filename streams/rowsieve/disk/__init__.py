"""Local state: the store behind row state, scratch stores, and checkpoints. All of it can be rebuilt from Kafka."""

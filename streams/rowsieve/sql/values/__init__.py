"""Values as `types` describes them: their arithmetic, their order and their text, as PostgreSQL has them."""

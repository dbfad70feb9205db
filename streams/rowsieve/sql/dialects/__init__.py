"""What the other dialects call their functions, and what they mean by them where PostgreSQL means something else."""

from rowsieve.sql.functions.table import share

share("+, -, *, /, %, like, ~, concat, trim, lower, upper")

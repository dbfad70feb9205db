"""What the other dialects call their functions, and what they mean by them where PostgreSQL means something else."""

from rowsieve.sql.dialects import arithmetic, databricks, dates, mysql, snowflake, texts, tsql
from rowsieve.sql.functions.table import share

__all__ = ["arithmetic", "databricks", "dates", "mysql", "snowflake", "texts", "tsql"]

share("lower, upper, replace, reverse, ascii, sign, pi, sin, cos, tan, asin, acos, atan, cot")

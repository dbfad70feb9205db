from rowsieve.sql import limits
from tests.unit.sql.manual import PAGE, current_page


def test_the_manual_lists_the_functions_of_the_table():
    assert PAGE.read_text(encoding="utf-8") == current_page(), "run: python -m tests.unit.sql.manual"


def test_the_manual_states_every_limit():
    page = PAGE.read_text(encoding="utf-8")
    assert [
        name for name, limit in vars(limits).items() if name.startswith("MAX_") and f"| {limit:,} |" not in page
    ] == []

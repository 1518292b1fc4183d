"""Apply any method to a table."""

from farout.core.errors import FaroutError
from farout.engine.analysis import Analysis
from farout.engine.columns import ColumnAnalysis
from farout.engine.groups import find_groups
from farout.engine.roles import Options, assign
from farout.engine.rows import RowAnalysis
from farout.engine.survey import Survey
from farout.methods.column import ColumnMethod
from farout.methods.method import Method
from farout.methods.row import RowMethod
from farout.tables.table import Table


def analyse(table: Table, method: Method, options: Options) -> Analysis:
    where = table.name or "the table"
    if not table.head(1).num_rows:
        raise FaroutError(f"{where} has no rows")
    roles = assign(table, method, options)
    groups = find_groups(table, roles.by)
    if isinstance(method, RowMethod):
        return RowAnalysis(table, method, roles, groups)
    assert isinstance(method, ColumnMethod)
    analysis = ColumnAnalysis(Survey(table, roles.columns, groups), method, roles)
    if not (roles.window or analysis.count.any() or len(analysis.found)):
        raise FaroutError(f"{where} has only blanks in the columns to check; choose others with -c")
    return analysis

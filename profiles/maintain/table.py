"""A table of the catalog, which keeps its comments and its order when it is written back."""

from pathlib import Path

Row = dict[str, str]


class Table:
    def __init__(self, path: Path) -> None:
        self.path = path
        lines = path.read_text().splitlines()
        self.comments = [line for line in lines if line.startswith("#")]
        self.columns, *cells = (line.split("\t") for line in lines if line and not line.startswith("#"))
        self.rows: list[Row] = [dict(zip(self.columns, row)) for row in cells]

    def write(self) -> None:
        rows = [self.columns, *([row.get(column, "-") for column in self.columns] for row in self.rows)]
        self.path.write_text("".join(line + "\n" for line in [*self.comments, *map("\t".join, rows)]))

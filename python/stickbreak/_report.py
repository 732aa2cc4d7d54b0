"""A fit's page and its figures, which a notebook displays."""

import html
import os
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Figure:
    """One figure of a report."""

    name: str
    #: A whole SVG document.
    svg: str = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write it as an SVG file."""
        Path(path).write_text(self.svg, encoding="utf-8")

    def _repr_svg_(self) -> str:
        return self.svg


@dataclass(frozen=True)
class Report:
    """The page that says what a fit found, and whether to trust it."""

    #: One document that runs no script and loads nothing.
    html: str = field(repr=False)
    #: Its figures by name, such as "overview" and "strength".
    figures: dict[str, Figure]

    @classmethod
    def _from_folder(cls, folder: Path) -> "Report":
        files = sorted(folder.glob("figures/*.svg"))
        figures = {file.stem: Figure(file.stem, file.read_text(encoding="utf-8")) for file in files}
        return cls((folder / "report.html").read_text(encoding="utf-8"), figures)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page as an HTML file."""
        Path(path).write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and the notebook's apart.
        style = "width: 100%; height: 44em; border: 0; resize: vertical"
        return f'<iframe title="stickbreak report" sandbox style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'

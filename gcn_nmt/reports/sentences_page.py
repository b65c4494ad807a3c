"""Sentences with their graphs, and a model's output and attention, as an HTML page."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from gcn_nmt.reports.figures import format_heading, format_output, render_svg
from gcn_nmt.reports.templates import TEMPLATES

if TYPE_CHECKING:  # It imports torch.
    from gcn_nmt.pipelines.inspection import Inspection


def render_sentences_page(
    inspections: Iterable["Inspection"], first_record_number: int = 1, model_name: str | None = None
) -> Iterable[str]:
    """Yield the chunks of the page.

    Args:
        inspections: The records to draw.
        first_record_number: The number of the first of them in the input.
        model_name: The checkpoint that produced `inspections`, if any.
    """
    return TEMPLATES.get_template("sentences.html").generate(
        records=enumerate(inspections, first_record_number),
        model_name=model_name,
        format_heading=format_heading,
        format_output=format_output,
        render_svg=render_svg,
    )

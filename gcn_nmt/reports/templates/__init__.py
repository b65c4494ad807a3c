"""The templates of pages and figures. They contain no script, and users' text is escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

TEMPLATES = Environment(
    loader=PackageLoader("gcn_nmt.reports"), autoescape=True, undefined=StrictUndefined
)

"""Objects with their context, and the pixel metrics of maps."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "objects",
        sa.Column("sha256", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("scan_id", sa.Integer, sa.ForeignKey("scans.id"), nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("box", sa.JSON, nullable=False),
        sa.Column("marked", sa.Boolean, nullable=False),
        *(
            sa.Column(name, sa.Double, nullable=False)
            for name in ("confidence", "oddness", "location", "size", "co_occurrence")
        ),
        sa.Column("reason", sa.String, nullable=False),
    )
    op.create_table(
        "localizations",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("finished_at", sa.DateTime, nullable=False),
        sa.Column("dataset", sa.String, nullable=False),
        sa.Column("fingerprint", sa.String, sa.ForeignKey("configurations.fingerprint"), nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
    )
    op.create_table(
        "pixel_metrics",
        sa.Column("localization_id", sa.Integer, sa.ForeignKey("localizations.id"), primary_key=True),
        *(sa.Column(name, sa.String, primary_key=True) for name in ("path", "method", "setting")),
        sa.Column("gamma", sa.Double, primary_key=True),
        sa.Column("sha256", sa.String),
        *(sa.Column(name, sa.Double) for name in ("accuracy", "f1", "auroc", "ap", "marked")),
        sa.Column("problem", sa.String),
    )

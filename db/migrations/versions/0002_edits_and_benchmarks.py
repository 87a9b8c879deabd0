"""ReGap's edits, and benchmarks."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "edits",
        sa.Column("sha256", sa.String, primary_key=True),
        sa.Column("fingerprint", sa.String, sa.ForeignKey("configurations.fingerprint"), primary_key=True),
        *(sa.Column(name, sa.String, primary_key=True) for name in ("condition", "kind")),
        *(sa.Column(name, sa.String, nullable=False) for name in ("editor", "prompt")),
        sa.Column("seed", sa.Integer, nullable=False),
        *(sa.Column(name, sa.String) for name in ("failure", "path", "mask_path")),
        *(sa.Column(name, sa.Double) for name in ("error_before", "error_after")),
    )
    op.create_table(
        "benchmarks",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("finished_at", sa.DateTime, nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in ("version", "dataset")),
        sa.Column("settings", sa.JSON, nullable=False),
    )
    op.create_table(
        "bench_images",
        sa.Column("benchmark_id", sa.Integer, sa.ForeignKey("benchmarks.id"), primary_key=True),
        sa.Column("path", sa.String, primary_key=True),
        sa.Column("sha256", sa.String, index=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("label", "generator", "role")),
        *(sa.Column(name, sa.String) for name in ("problem", "format")),
        *(sa.Column(name, sa.Integer) for name in ("width", "height")),
    )
    op.create_table(
        "bench_rows",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("benchmark_id", sa.Integer, sa.ForeignKey("benchmarks.id"), nullable=False),
        *(sa.Column(name, sa.String, nullable=False) for name in ("comparison", "name", "condition")),
        sa.Column("fingerprint", sa.String, sa.ForeignKey("configurations.fingerprint")),
        sa.Column("unscored", sa.Integer, nullable=False),
    )
    op.create_table(
        "bench_scores",
        sa.Column("row_id", sa.Integer, sa.ForeignKey("bench_rows.id"), primary_key=True),
        sa.Column("sha256", sa.String, primary_key=True),
        sa.Column("score", sa.Double, nullable=False),
    )
    op.create_table(
        "bench_metrics",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("row_id", sa.Integer, sa.ForeignKey("bench_rows.id"), nullable=False, index=True),
        sa.Column("generator", sa.String),
        sa.Column("metric", sa.String, nullable=False),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("value", "low", "high")),
    )

"""Built datasets."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "dataset_attempts",
        sa.Column("id", sa.String, primary_key=True),
        *(sa.Column(name, sa.String, nullable=False) for name in ("status", "reason", "photo")),
        *(
            sa.Column(name, sa.String)
            for name in ("sha256", "split", "editor", "prompt", "original", "replacement", "donor")
        ),
        *(sa.Column(name, sa.Integer) for name in ("photo_index", "object_index", "number", "seed", "width", "height")),
        *(sa.Column(name, sa.JSON) for name in ("box", "found_box", "original_box", "others")),
        sa.Column("confidence", sa.Double),
        *(sa.Column(f"{name}_path", sa.String) for name in ("patch", "image", "twin", "mask")),
        sa.Column("out_of_context", sa.Boolean),
    )
    op.create_table(
        "dataset_ratings",
        *(sa.Column(name, sa.String, primary_key=True) for name in ("id", "judge", "criterion")),
        sa.Column("violated", sa.Boolean),
        sa.Column("oddness", sa.Double),
        sa.Column("reasoning", sa.String, nullable=False),
    )
    op.create_table(
        "dataset_answers",
        sa.Column("id", sa.String, primary_key=True),
        *(sa.Column(name, sa.Boolean) for name in ("success", "out_of_context")),
    )

"""Who gave a label, the verdict that a finding replaced, and the indexes of the named queries."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

EARLIER_VERDICTS = """
UPDATE findings SET earlier_verdict = nullif(
    (SELECT coalesce(old.verdict, old.status) FROM findings AS old
     WHERE old.path = findings.path AND old.id < findings.id ORDER BY old.id DESC LIMIT 1),
    coalesce(verdict, status))
"""
PARTIAL_INDEXES = {
    "flagged": "verdict IN ('generated', 'edited') OR declared_ai",
    "failed": "status != 'ok'",
    "changed": "earlier_verdict IS NOT NULL",
}


def upgrade() -> None:
    op.add_column("labels", sa.Column("generator", sa.String))
    op.add_column("labels", sa.Column("by_person", sa.Boolean, nullable=False, server_default="0"))
    op.add_column("findings", sa.Column("earlier_verdict", sa.String))
    op.execute("UPDATE labels SET generator = (SELECT max(generator) FROM bench_images WHERE sha256 = labels.sha256)")
    op.execute(EARLIER_VERDICTS)
    for name, condition in PARTIAL_INDEXES.items():
        op.create_index(f"ix_findings_{name}", "findings", ["id"], sqlite_where=sa.text(condition))

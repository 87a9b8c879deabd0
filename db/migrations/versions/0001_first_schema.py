"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

RESULTS = """
CREATE VIEW results AS
SELECT files.path, f.sha256, f.status, f.reason, configurations.detector, f.score, f.p_value, f.verdict,
       f.map_path, f.declared, labels.label,
       coalesce(f.verdict IN ('generated', 'edited'), 0) OR f.declared_ai AS flagged,
       f.declared_ai, f.family, f.error_map_path, f.width, f.height, files.scan_id
FROM files
JOIN findings AS f ON f.id = files.finding_id
JOIN scans ON scans.id = files.scan_id
JOIN configurations USING (fingerprint)
LEFT JOIN labels ON labels.sha256 = f.sha256
"""


def upgrade() -> None:
    op.create_table(
        "configurations",
        sa.Column("fingerprint", sa.String, primary_key=True),
        sa.Column("detector", sa.String, nullable=False),
        sa.Column("description", sa.JSON, nullable=False),
    )
    op.create_table(
        "calibrations",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("fingerprint", sa.String, sa.ForeignKey("configurations.fingerprint"), nullable=False),
        sa.Column("photos", sa.Integer, nullable=False),
        sa.Column("scores", sa.JSON, nullable=False),
    )
    op.create_table(
        "scans",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("started_at", sa.DateTime, nullable=False),
        sa.Column("finished_at", sa.DateTime),
        sa.Column("version", sa.String, nullable=False),
        sa.Column("fingerprint", sa.String, sa.ForeignKey("configurations.fingerprint"), nullable=False),
        sa.Column("calibration_id", sa.String, sa.ForeignKey("calibrations.id")),
        sa.Column("fpr", sa.Double, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
    )
    op.create_table(
        "findings",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("scan_id", sa.Integer, sa.ForeignKey("scans.id"), nullable=False),
        sa.Column("path", sa.String, nullable=False, index=True),
        sa.Column("sha256", sa.String, index=True),
        sa.Column("status", sa.String, nullable=False),
        sa.Column("reason", sa.String, nullable=False),
        sa.Column("verdict", sa.String),
        sa.Column("score", sa.Double),
        sa.Column("p_value", sa.Double),
        sa.Column("family", sa.String),
        sa.Column("declared", sa.String),
        sa.Column("declared_ai", sa.Boolean, nullable=False),
        sa.Column("width", sa.Integer),
        sa.Column("height", sa.Integer),
        sa.Column("map_path", sa.String),
        sa.Column("error_map_path", sa.String),
    )
    op.create_table(
        "files",
        sa.Column("path", sa.String, primary_key=True),
        sa.Column("stamp", sa.String),
        sa.Column("scan_id", sa.Integer, sa.ForeignKey("scans.id"), nullable=False, index=True),
        sa.Column("finding_id", sa.Integer, sa.ForeignKey("findings.id"), nullable=False),
    )
    op.create_table(
        "labels",
        sa.Column("sha256", sa.String, primary_key=True),
        sa.Column("label", sa.String, nullable=False),
    )
    op.execute(RESULTS)

"""Alembic's entry point. `overpaint.db.connection` hands it a connection that is already in a transaction."""

from alembic import context

from overpaint.db.models import Base

context.configure(context.config.attributes["connection"], target_metadata=Base.metadata, render_as_batch=True)
context.run_migrations()

"""COinCO's dataset builder: replace one object in each photo, verify it, and label its context."""

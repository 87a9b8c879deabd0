"""From a detector's evidence to verdicts, records and reports."""

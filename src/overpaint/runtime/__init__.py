"""What every other package needs while it runs: errors, interrupts, progress and streams."""

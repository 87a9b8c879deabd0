"""What every other package needs while it runs: errors, names, progress, and the set-up of a process."""

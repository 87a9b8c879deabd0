"""From what a user names to a list of image files, with their labels."""

"""Tables, charts and previews for people."""

"""What the artist has set up: roles, settings and recorded strokes."""

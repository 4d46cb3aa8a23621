"""Planning, running and storing studies."""

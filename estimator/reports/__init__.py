"""Views of an estimate: text for people and JSON for programs."""

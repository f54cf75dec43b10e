"""The machine description: its schema, its units and its files."""

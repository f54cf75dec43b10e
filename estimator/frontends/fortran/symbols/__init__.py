"""What names mean: types, scopes, declarations and the built-in modules."""

"""Light expressions over loop indices, free inputs and rank vectors."""

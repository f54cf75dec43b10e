"""Models of the routines that programs call but do not define."""

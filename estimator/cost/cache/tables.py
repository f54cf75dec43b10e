"""The rows of an array's table, whose columns are levels. The first three add up to its misses."""

FIRST_TOUCH, CAPACITY, CONFLICT, WRITE_BACKS = range(4)

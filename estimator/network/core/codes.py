"""The numbers that the core and its callers agree on. The build makes them C constants."""

ANY = -1  # source or tag
NONE = -1  # for any number that is left out
NOBODY, ANY_SOURCE = -1, -2  # peers in a program, as `ir.mpi` has them

# Events. An event's key holds its place in the order of insertion, its subject and its kind.
WAKE, ARRIVAL, LANDING = range(3)
KIND_BITS, SUBJECT_BITS = 2, 28

# Columns for an axis of the topology: where it wraps, the greatest distance that counts, and the
# hops and the shared links for each unit of distance.
EXTENT, FARTHEST, HOPS, LINKS = range(4)

STANDARD, SYNCHRONOUS, BUFFERED = range(3)  # send modes

# The structures that can hold a queue, and what is measured of the queues.
SINGLE_LIST, PER_SOURCE, HASHED, STRUCTURES = range(4)
POSTED_LENGTH, POSTED_HIT, POSTED_MISS, POSTED_WAIT = range(4)
UNEXPECTED_LENGTH, UNEXPECTED_HIT, UNEXPECTED_MISS, UNEXPECTED_WAIT = range(4, 8)
UNEXPECTED_BYTES, METRICS = 8, 9
LENGTH, HIT, MISS, WAIT_TIME = range(4)  # the same, from a queue's first metric
EXACT_BUCKETS, BUCKETS = 16, 192  # of a histogram: one for each value, then four for each doubling
SUM = BUCKETS  # the entry after the buckets

# Columns of the observer's tables by site, and by rank after those for the structures.
CULPRIT, TRUNCATED, TRUNCATED_TO, TRUNCATED_SITE, CROWD, SITE_FACTS = range(6)
MESSAGES, IN_TABLE, RANK_TALLIES = range(STRUCTURES, STRUCTURES + 3)

MAX_CAUSES = 4_000_000  # in one chain; a longer critical path is given up

LATENCY, BANDWIDTH, WAITING = range(3)  # what time in MPI calls is booked as

# Operations of a graph, in the order in which those released together start; then their columns.
SEND, RECEIVE, CALC = range(3)
KIND, RANK, PEER, TAG, SIZE, CPU, NIC, CONTEXT, SITE, MODE, GRAPH_COLUMNS = range(11)

RUNNING, BLOCKED, MEETING, STOPPED, FINISHED = range(5)  # what a rank is doing

# Rows of the log have a graph's columns, and these.
START, FINISH, LANE, LOG_COLUMNS = range(GRAPH_COLUMNS, GRAPH_COLUMNS + 4)

"""The numbers that the core and its callers agree on. The build makes them C constants."""

ANY = -1  # source or tag
NONE = -1  # for any number that is left out
NOBODY, ANY_SOURCE = -1, -2  # peers in a program, as `ir.mpi` has them

# Events. An event's key holds its place in the order of insertion, its subject and its kind.
WAKE, ARRIVAL, LANDING = range(3)
KIND_BITS, SUBJECT_BITS = 2, 28
LANES = 4
NO_TIME = 1e300  # of the next event, if there is none
ROOT = 6  # of the heap of events: so placed that each node's children start at a multiple of 8
RUN_AHEAD = 16  # overheads by which a rank's short sends may lead the other events

# Columns for an axis of the topology: where it wraps, the greatest distance that counts, and the
# hops and the shared links for each unit of distance.
EXTENT, FARTHEST, HOPS, LINKS = range(4)

STANDARD, SYNCHRONOUS, BUFFERED = range(3)  # send modes

# The structures that can hold a queue, and what is measured of the queues.
SINGLE_LIST, PER_SOURCE, HASHED, STRUCTURES = range(4)
LONG_WALK = 200  # entries: after such a search, a queue gets an index
POSTED_LENGTH, POSTED_HIT, POSTED_MISS, POSTED_WAIT = range(4)
UNEXPECTED_LENGTH, UNEXPECTED_HIT, UNEXPECTED_MISS, UNEXPECTED_WAIT = range(4, 8)
UNEXPECTED_BYTES, METRICS = 8, 9
LENGTH, HIT, MISS, WAIT_TIME = range(4)  # the same, from a queue's first metric
EXACT_BUCKETS, BUCKETS = 16, 192  # of a histogram: one for each value, then four for each doubling
SUM = BUCKETS  # the entry after the buckets

# Columns of the observer's tables by site, and by rank after those for the structures.
CULPRIT, TRUNCATED, TRUNCATED_TO, TRUNCATED_SITE, CROWD, SITE_FACTS = range(6)
MESSAGES, IN_TABLE, RANK_TALLIES = range(STRUCTURES, STRUCTURES + 3)

WHO_BITS = 24  # for the rank of a cause
SWEEP_AFTER = 1_000_000  # causes

LATENCY, BANDWIDTH, WAITING = range(3)  # what time in MPI calls is booked as

# Operations of a graph, in the order in which those released together start; then their columns.
SEND, RECEIVE, CALC = range(3)
KIND, RANK, PEER, TAG, SIZE, CPU, NIC, CONTEXT, SITE, MODE, GRAPH_COLUMNS = range(11)
# The same as the core packs them, in one cache line: 32 bits each, and then 64 for the last two.
# An operation's followers lie in a list, those of its start before those of its end.
OP_KIND, OP_RANK, OP_PEER, OP_CPU, OP_NIC, OP_CONTEXT, OP_SITE, OP_MODE, OP_BLOCKERS = range(9)
OP_FOLLOWERS, OP_COLUMNS, OP_TAG, OP_SIZE = 9, 16, 6, 7
FOLLOWERS_AHEAD = 12  # that are loaded early, and so are spare at the end of the list

RUNNING, BLOCKED, MEETING, STOPPED, FINISHED = range(5)  # what a rank is doing

# Rows of the log have a graph's columns, and these.
START, FINISH, LANE, LOG_COLUMNS = range(GRAPH_COLUMNS, GRAPH_COLUMNS + 4)

# Instructions of a program, beyond a graph's three. The last two are only ever rows of the log: the
# end of a step in a collective, and iterations that were not run.
COLLECTIVE, WAIT, BRANCH, LOOP, TEST, REPEAT, GUESS, END, PART, SKIPPED = range(3, 13)
# An instruction's columns. Its operands are nodes of expressions; `lowering` says who has which.
OPCODE, AT, ACCOUNT, COMM, WHOM, LABEL, AMOUNT, SLOT, OPTION, TARGET, DEPTH = range(11)
INSTRUCTION_COLUMNS = 11
REQUEST_SIZE = 4  # the distance between slots
FEW_REQUESTS = 16  # a rank with more of them open keeps a table by slot

# Of a loop that a rank is in: its index, its trips, the index at which the rank is to stop, how
# many loops the rank has entered at this depth, and the place of this one's TEST.
INDEX, TRIPS, STOP, RUNS, HEAD, FRAME_COLUMNS = range(6)
NEVER = 2**62

# A census of the ranks. The columns from STATE on must repeat for a stretch to repeat.
MOVES, STATE, PLACE, PENDING, OPEN, POSTED, MAIL, CENSUS_COLUMNS = range(8)

# Of a communicator, for each rank: where its group starts in the column ROLL, which lists each
# group's members in order; the group's size; its position there; where its group's members on its
# node start in the column BY_NODE, which lists positions; how many they are; how many ranks of its
# node are in any group; and the collectives that it has called.
FIRST, MEMBERS, POSITION, FIRST_MATE, MATES, SHARERS, CALLED, ROLL, BY_NODE = range(9)
GROUP_COLUMNS = 9

# Nodes of expressions.
CONSTANT, BY_RANK, BY_LOOP, FOREIGN, LOOKUP, SELECT, LE0, EQ0, ADD, MULTIPLY = range(10)
FLOORDIV, FLOORMOD, DIVIDE, REMAINDER, LEAST, GREATEST, BITAND, BITOR, BITXOR = range(10, 19)
SHIFT_LEFT, SHIFT_RIGHT = range(19, 21)

# Phases of collective algorithms. From RING on, the steps grow in step with the members.
DISSEMINATION, TREE_DOWN, TREE_UP, SCATTER, GATHER, FOLD, UNFOLD, DOUBLING, HALVING = range(1, 10)
REGATHER, COLLECT, FAR_HALVING, NEAR_GATHER, BRUCK_GATHER, BRUCK_EXCHANGE, SCAN = range(10, 17)
RING, PAIRWISE, PAIRWISE_SUM, SCATTERED, LINEAR_IN, LINEAR_OUT, NEIGHBOURS = range(17, 24)
PHASE_BITS = 5  # an algorithm's phases are packed in one number, the first lowest
BATCH = 32  # exchanges that a member has under way at once, where it posts several
FEW_SCATTERED = 64  # members: the order of so few exchanges matters, so they run as messages
# An algorithm's traits: it starts once all have entered; all members send in each step, so that it
# can run in rounds; each member has a volume of its own.
MEETS, IN_STEP, OWN_VOLUME = 1, 2, 4
# Columns of the rounds' tables: for each member, and for the message that it gets in a step.
CLOCK, HORIZON, MOVING, OUT_WITHIN, OUT_BETWEEN, INCOMING, COMBINING, MEMBER_COLUMNS = range(8)
SENDER, BYTES, WIRE, ARRIVES, AWAITED, MESSAGE_COLUMNS = range(6)

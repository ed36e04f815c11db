"""The rows of the matrix of opinions, which has a column for each output, and of the notes."""

BIAS, BASE, ADDITIVE, COUNTS, LINE, NETWORK, NEAREST, NEARBY = range(8)
STEADY = 8
"""The rows so far are used by every prediction. Those from `BASE` on are the experts' scores."""
EXPERTS = "base_rate", "additive", "counts", "line", "network", "nearest", "nearby"

QUICK, LAST_LABEL, LAST_SCORE, LAST_ERROR, SHORT_ERROR, LONG_ERROR = range(STEADY, 14)
OPINIONS = 14
"""The rows after the steady ones come from recent labels."""

UNLOGGED_NOTE, TICKET_NOTE, EVENTS_NOTE = range(3)
NOTE_OF_OPINION = 2
"""Opinion j is noted in row `NOTE_OF_OPINION + j`. The bias needs no note."""
NOTES = NOTE_OF_OPINION + OPINIONS

/*
 * The hand-over of one key between two servers, either of which may step back to an earlier state of its own.
 * What must hold: a read misses only writes that a server took itself, and had not made safe when it stepped back.
 *
 *   spin -DFAULTS=1 -a handover.pml && gcc -w -O2 -DSAFETY -o pan pan.c && ./pan -E -m100000 -w24
 *
 * The bounds below can be set in the same way. Beyond them, add -DBITSTATE to gcc's flags. Each of these takes one rule out:
 *
 *   NO_PARKING          the source deletes the original
 *   NO_GUARD            a pull does not abort slower moves
 *   NO_ABSENT_RECEIPT   a pull for a write that finds no key leaves no receipt
 *   NO_NAME_BACK        settling has no first step
 *   NO_OTHER_RECEIPT    the first step ignores that the target has kept another receipt for the key
 *   NO_LATER_RECEIPT    the first step ignores that the key has come back since
 *   NO_PARKING_AGAIN    settling has no second step
 *   NO_SETTLED_MARK     the second step also acts on receipts that an earlier fence has settled
 *   NO_FENCE_PINS       each driver reads the identities itself, so rivals of one epoch may settle with different servers
 *   NO_EPOCH_CHECK      a server accepts a step of settling from an earlier epoch
 *   NO_CLOSED_CHECK     a round removes a receipt whose entry is still there
 *   NO_LAST_ROUND       the reshard ends as soon as a sweep finds nothing
 *
 * Taken for granted: the layout record survives, and a fence ends all commands of earlier epochs.
 * Left out: eviction, TTLs, batches of keys, RENAME, and whether a reshard ever ends.
 */
#ifndef CALLERS
#define CALLERS 1
#endif
#ifndef DRIVERS
#define DRIVERS 1
#endif
#ifndef WRITES
#define WRITES 2
#endif
#ifndef MOVES
#define MOVES 2
#endif
#ifndef FAULTS
#define FAULTS 2
#endif
#ifndef CANCELS
#define CANCELS 1
#endif
/* With 2, a second reshard takes the key back, and meets what the first has left in the ledgers. */
#ifndef RESHARDS
#define RESHARDS 1
#endif

#define BIT(n) (1 << (n))
#define ABSENT 0
#define ORIGINAL 1

typedef Server {
	byte key;             /* ABSENT, or the number of the write that set it */
	byte entries;         /* a bit for each move */
	byte parked[MOVES];   /* an entry's value: ABSENT if the key had already gone */
	byte target[MOVES];   /* the identity of an entry's target */
	byte receipts;        /* a bit for each move */
	byte settled;
	byte writes           /* for the oracle: a bit for each write that this server took */
}
Server live[2], safe[2], nothing;
byte identity[2];

/* What a move's receipt says. */
byte moveEpoch[MOVES], moveSource[MOVES];

/* The layout record. */
mtype = { STABLE, FENCING, MOVING };
mtype phase = STABLE;
byte epoch, began, pinned[2], fenced[2];
bit owner;
bool roundConfirmed;

byte touched;  /* a bit for each caller whose WATCH of the guard has been broken */
byte writes = ORIGINAL, moves, faults, cancels, reshards;

/* The oracle, with a bit for each write: those that a read may show, those that deleted, and those that may be lost. */
byte allowed = BIT(ORIGINAL), deletes, unsafe;

#define SOURCE (1 - owner)
#define PINNED(x) (mine == epoch && phase == MOVING && identity[x] == pinned[x])
/*
 * How far a caller has pulled: for one command that does nothing to a missing key, or for good. If the source steps back
 * in the midst of that one command, the command counts as having come first, and is left out.
 */
#define FIND 1
#define WRITE 2
#define SERVES(intent) (mine == epoch && phase == STABLE || pulled >= intent && PINNED(owner) && (pulled == WRITE || PINNED(SOURCE)))
#ifdef NO_EPOCH_CHECK
#define SETTLING(x) (identity[x] == met[x])
#else
#define SETTLING(x) (mine == epoch && identity[x] == met[x])
#endif

byte i;  /* scratch, and 0 between steps */

inline copy(to, from) {
	to.key = from.key; to.entries = from.entries; to.receipts = from.receipts;
	to.settled = from.settled; to.writes = from.writes;
	for (i : 0 .. MOVES - 1) { to.parked[i] = from.parked[i]; to.target[i] = from.target[i] }
	i = 0
}

/* After the last fault nothing reads the safe state, and leaving it alone saves states. */
inline confirm(x) { d_step { if :: faults < FAULTS -> copy(safe[x], live[x]) :: else fi; skip } }

inline read(x) {
	allowed = allowed & (live[x].key == ABSENT -> deletes : BIT(live[x].key));
	assert(allowed)
}

inline write(value) {
	live[owner].key = value;
	writes++;
	live[owner].writes = live[owner].writes | BIT(writes);
	allowed = BIT(writes)
}

inline writeReceipt() {
	moveEpoch[moves] = epoch; moveSource[moves] = pinned[SOURCE];
	live[owner].receipts = live[owner].receipts | BIT(moves);
	moves++
}

inline park(x, move, targetIdentity) {
#ifndef NO_PARKING
	live[x].parked[move] = live[x].key;
#endif
	live[x].key = ABSENT;
	live[x].entries = live[x].entries | BIT(move);
	live[x].target[move] = targetIdentity
}

inline removeEntry(x, move) {
	live[x].entries = live[x].entries & ~BIT(move); live[x].parked[move] = ABSENT; live[x].target[move] = 0
}

inline nextEpoch(next) { epoch++; phase = next; roundConfirmed = false }

inline fence() {
	nextEpoch(FENCING);
#ifndef NO_FENCE_PINS
	fenced[0] = identity[0]; fenced[1] = identity[1]
#endif
}

/* Reads, writes and pulls. A sweep's move is a pull that stops before the touch. */
proctype Caller(byte me) {
	byte mine, dump, move, pulled;
again:
	atomic {
		pulled = (mine == epoch -> pulled : 0); mine = epoch; dump = ABSENT; move = 0;
		if
		:: SERVES(FIND) -> read(owner); goto again
		:: SERVES(WRITE) && writes <= WRITES -> write(writes + 1); goto again
		:: (SERVES(WRITE) || SERVES(FIND) && live[owner].key != ABSENT) && writes <= WRITES ->
			write(ABSENT); deletes = deletes | BIT(writes); goto again
		:: PINNED(owner) && live[owner].key != ABSENT -> read(owner); goto again
		:: PINNED(SOURCE) && live[SOURCE].key != ABSENT -> read(SOURCE); goto again
		:: pulled < WRITE && PINNED(owner) -> touched = touched & ~BIT(me)
		:: phase == FENCING || phase == MOVING && !PINNED(owner) -> goto again
		fi
	}
	atomic { if :: PINNED(SOURCE) -> dump = live[SOURCE].key :: else -> goto again fi }
	if
	:: atomic { dump != ABSENT ->
			if
			:: PINNED(owner) && !(touched & BIT(me)) && moves < MOVES ->
				move = moves; writeReceipt();
				if :: live[owner].key == ABSENT -> live[owner].key = dump :: else fi
			:: else -> goto again
			fi }
		atomic { if :: PINNED(SOURCE) -> park(SOURCE, move, pinned[owner]) :: else -> goto again fi }
	:: dump == ABSENT
	fi;
	atomic {
		if :: PINNED(owner) :: else -> goto again fi;
		if :: pulled = FIND :: pulled = WRITE fi;
#ifndef NO_ABSENT_RECEIPT
		if
		:: pulled == WRITE && dump == ABSENT && !roundConfirmed ->
			if :: moves < MOVES -> writeReceipt() :: else -> pulled = 0; goto again fi
		:: else
		fi;
#endif
#ifndef NO_GUARD
		touched = BIT(CALLERS) - 1;
#endif
		goto again
	}
}

/* A server makes its state safe at any moment, so it can step back to any state since it last confirmed. */
proctype Faults() {
	bit x;
	do
	:: atomic { faults < FAULTS -> if :: x = 0 :: x = 1 fi; confirm(x); x = 0 }
	:: atomic { faults < FAULTS -> if :: x = 0 :: x = 1 fi;
		unsafe = unsafe | live[x].writes & ~safe[x].writes;
		copy(live[x], safe[x]); identity[x]++; faults++; x = 0;
		i = writes; allowed = BIT(i);
		do :: unsafe & BIT(i) -> i--; allowed = allowed | BIT(i) :: else -> break od;
		i = 0;
		if :: faults == FAULTS -> copy(safe[0], nothing); copy(safe[1], nothing) :: else fi }
	od
}

/* Whoever writes the next record, which can happen between any two steps of a driver. */
proctype Operator() {
	do
	:: atomic { phase == STABLE && reshards < RESHARDS -> reshards++; owner = SOURCE;
		pinned[0] = identity[0]; pinned[1] = identity[1]; fence(); began = epoch }
	:: atomic { phase != STABLE && cancels < CANCELS -> cancels++; owner = SOURCE; fence() }
	:: atomic { phase == MOVING && (identity[0] != pinned[0] || identity[1] != pinned[1]) -> fence() }
#ifndef NO_FENCE_PINS
	:: atomic { phase == FENCING && (identity[0] != fenced[0] || identity[1] != fenced[1]) -> fence() }
#endif
	od
}

/* Takes any one move out of the set, so that every order is tried. The set has MOVES bits for each server. */
inline takeFrom(set) {
	do
	:: set & BIT(i) -> break
	:: set >> (i + 1) -> i++
	od;
	set = set & ~BIT(i); x = i / MOVES; move = i % MOVES; i = 0
}
#define BOTH(field) (live[0].field | live[1].field << MOVES)
#define OR_AGAIN(condition) if :: condition :: else -> goto again fi

proctype Driver() {
	byte mine, met[2], todo, entries, closed, move, other; bit x; bool last;
again:
	atomic {
		mine = 0; met[0] = 0; met[1] = 0; todo = 0; entries = 0; closed = 0; move = 0; other = 0; x = 0; last = false;
		if
		:: phase == FENCING -> mine = epoch;
#ifdef NO_FENCE_PINS
			met[0] = identity[0]; met[1] = identity[1];
#else
			met[0] = fenced[0]; met[1] = fenced[1];
#endif
			if :: met[0] == pinned[0] && met[1] == pinned[1] -> goto mark :: else -> goto nameBack fi
		:: phase == MOVING -> mine = epoch; OR_AGAIN(PINNED(SOURCE));
			last = live[SOURCE].key == ABSENT;
#ifdef NO_LAST_ROUND
			if :: last -> goto finish :: else fi;
#endif
			goto round
		fi
	}

nameBack:
#ifndef NO_NAME_BACK
	atomic { OR_AGAIN(SETTLING(0) && SETTLING(1)); todo = BOTH(entries) }
	do
	:: atomic { todo -> takeFrom(todo); OR_AGAIN(SETTLING(1 - x)) ;
			if
			:: live[x].target[move] != met[1 - x] && !(live[1 - x].receipts & BIT(move)) -> last = true
			:: else
			fi }
#ifndef NO_OTHER_RECEIPT
		atomic { OR_AGAIN(SETTLING(1 - x));
			if
			:: last -> for (i : 0 .. MOVES - 1) {
					other = (live[1 - x].receipts & BIT(i) && moveEpoch[i] >= began -> i + 1 : other)
				}
				i = 0
			:: else
			fi }
		atomic { OR_AGAIN(SETTLING(x));
			if
			:: other && live[x].parked[move] != ABSENT -> other--;
				live[x].parked[other] = live[x].parked[move]; live[x].parked[move] = ABSENT;
				live[x].entries = live[x].entries | BIT(other); live[x].target[other] = met[1 - x]
			:: else
			fi;
			other = 0 }
#endif
		atomic { OR_AGAIN(SETTLING(x));
			if
			:: last && live[x].entries & BIT(move) ->
#ifndef NO_LATER_RECEIPT
				for (i : 0 .. MOVES - 1) {
					last = last && !(live[x].receipts & BIT(i) && moveEpoch[i] > moveEpoch[move])
				}
				i = 0;
#endif
				if :: last && live[x].key == ABSENT -> live[x].key = live[x].parked[move] :: else fi;
				removeEntry(x, move)
			:: else
			fi;
			last = false; x = 0; move = 0 }
	:: !todo -> break
	od;
#endif

#ifndef NO_PARKING_AGAIN
	atomic { OR_AGAIN(SETTLING(0) && SETTLING(1)); todo = BOTH(receipts) }
	do
	:: atomic { todo -> takeFrom(todo); x = 1 - x; OR_AGAIN(SETTLING(x));
			last = moveSource[move] != met[x];
#ifndef NO_SETTLED_MARK
			last = last && moveEpoch[move] > live[x].settled
#endif
		}
		atomic { OR_AGAIN(SETTLING(x));
			if :: last && live[x].key != ABSENT -> park(x, move, met[1 - x]) :: else fi;
			last = false; x = 0; move = 0 }
	:: !todo -> break
	od;
#endif

mark:
	atomic { OR_AGAIN(SETTLING(0)); live[0].settled = mine }
	atomic { OR_AGAIN(SETTLING(1)); live[1].settled = mine }
	atomic { OR_AGAIN(mine == epoch); pinned[0] = met[0]; pinned[1] = met[1]; nextEpoch(MOVING); goto again }

round:
	atomic { OR_AGAIN(PINNED(0) && PINNED(1)); entries = BOTH(entries); todo = BOTH(receipts) }
	do
	:: atomic { todo -> takeFrom(todo); OR_AGAIN(PINNED(1 - x));
			if :: moveEpoch[move] < mine || live[1 - x].key == ABSENT -> closed = closed | BIT(x * MOVES + move) :: else fi }
		atomic { OR_AGAIN(PINNED(1 - x));
#ifndef NO_CLOSED_CHECK
			if :: live[1 - x].entries & BIT(move) -> closed = closed & ~BIT(x * MOVES + move) :: else fi;
#endif
			x = 0; move = 0 }
	:: !todo -> break
	od;
	atomic { if :: x = 0 :: x = 1 fi; OR_AGAIN(PINNED(x)); confirm(x) }
	atomic { x = 1 - x; OR_AGAIN(PINNED(x)); confirm(x); roundConfirmed = true; x = 0 }
	do
	:: atomic { entries -> takeFrom(entries); OR_AGAIN(PINNED(x)); removeEntry(x, move); x = 0; move = 0 }
	:: atomic { closed -> takeFrom(closed); OR_AGAIN(PINNED(x));
		live[x].receipts = live[x].receipts & ~BIT(move); x = 0; move = 0 }
	:: !entries && !closed -> break
	od;

finish:
	atomic { OR_AGAIN(last && mine == epoch); nextEpoch(STABLE); goto again }
}

init {
	atomic {
		live[0].key = ORIGINAL; safe[0].key = ORIGINAL;
		run Faults(); run Operator();
		for (i : 0 .. CALLERS - 1) { run Caller(i) }
		for (i : 1 .. DRIVERS) { run Driver() }
		i = 0
	}
}

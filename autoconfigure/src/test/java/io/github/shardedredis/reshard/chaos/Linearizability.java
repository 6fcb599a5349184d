package io.github.shardedredis.reshard.chaos;

import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Searches for an order of one key's events that explains every reply, and in which no
 * event comes before one that had ended when it began. This is Wing and Gong's search,
 * remembering the dead ends.
 */
final class Linearizability {

	private final List<Event> events;

	private final Set<State> visited = new HashSet<>();

	private Linearizability(List<Event> events) {
		this.events = events.stream().sorted(Comparator.comparingLong(Event::start)).toList();
	}

	/** The key does not exist before the first event. */
	static boolean holds(List<Event> events) {
		return new Linearizability(events).search(new BitSet(), Step.ABSENT);
	}

	private boolean search(BitSet done, String value) {
		if (!this.visited.add(new State(done, value))) {
			return false;
		}
		int[] left = IntStream.range(0, this.events.size()).filter((i) -> !done.get(i)).toArray();
		long firstEnd = Arrays.stream(left).mapToLong((i) -> this.events.get(i).end()).min().orElse(Long.MAX_VALUE);
		if (firstEnd == Long.MAX_VALUE) {
			// Only unknown outcomes are left, and those need not have run.
			return true;
		}
		// Known events first, since most unknown ones explain nothing.
		for (boolean known : new boolean[] { true, false }) {
			for (int i : left) {
				Event event = this.events.get(i);
				if (event.isKnown() == known && event.start() <= firstEnd && fits(event, value)) {
					BitSet next = (BitSet) done.clone();
					next.set(i);
					if (search(next, event.step().valueAfter(value))) {
						return true;
					}
				}
			}
		}
		return false;
	}

	private static boolean fits(Event event, String value) {
		return event.isKnown() ? event.reply().equals(event.step().replyTo(value))
				: !event.step().valueAfter(value).equals(value);
	}

	private record State(BitSet done, String value) {
	}

}

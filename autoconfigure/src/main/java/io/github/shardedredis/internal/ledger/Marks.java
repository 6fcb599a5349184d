package io.github.shardedredis.internal.ledger;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

import io.github.shardedredis.internal.transport.Link;
import io.github.shardedredis.internal.transport.Replies;

/**
 * What a server's ledger says of how far it has come in a reshard. A server that loses
 * its last writes loses these with them, and so tells how far it has stepped back.
 */
public record Marks(Ledger ledger) {

	/** The epoch of the last fence at which it was settled. */
	private static final String SETTLED = "settled";

	/** The number of the last round that it was asked to confirm. */
	private static final String ROUND = "round";

	/** Before a target's name: the last round in which originals of its keys went. */
	private static final String RELEASED = "released:";

	/** The last round that all servers have confirmed. */
	public static final String CONFIRMED = "confirmed";

	/** The first epoch of a reshard in which it has lost what it had confirmed. */
	private static final String RESTORED = "restored";

	/** The epoch in which a sweep has found nothing left to move. */
	private static final String SWEPT = "swept";

	/** A round's number begins with its epoch, so that numbers only grow. */
	private static final int ROUND_BITS = 24;

	public void settled(Link server, long epoch) {
		this.ledger.mark(server, SETTLED, epoch);
	}

	public long settledAt(Link server) {
		return read(server, List.of(SETTLED))[0];
	}

	public void swept(Link server, long epoch) {
		this.ledger.mark(server, SWEPT, epoch);
	}

	public boolean wasSweptSince(Link server, long epoch) {
		return read(server, List.of(SWEPT))[0] >= epoch;
	}

	/**
	 * Returns the shards that have lost what they had confirmed in a reshard. No receipt
	 * is left for keys that they have given away, and may have again.
	 */
	public Set<String> findRestored(Map<String, ? extends Link> servers, long began) {
		long confirmed = servers.values()
			.stream()
			.mapToLong((server) -> read(server, List.of(CONFIRMED))[0])
			.max()
			.orElse(0);
		Set<String> restored = new HashSet<>();
		servers.forEach((name, server) -> {
			if ((confirmed > firstRoundOf(began) && round(server) < confirmed)
					|| read(server, List.of(RESTORED))[0] == began) {
				this.ledger.mark(server, RESTORED, began);
				restored.add(name);
			}
		});
		return restored;
	}

	public static long firstRoundOf(long epoch) {
		return epoch << ROUND_BITS;
	}

	/** Gives all servers the number of a new round, and returns it. */
	long beginRound(Collection<? extends Link> servers, long epoch) {
		long round = 1 + servers.stream().mapToLong(this::round).reduce(firstRoundOf(epoch), Math::max);
		servers.forEach((server) -> this.ledger.mark(server, ROUND, round));
		return round;
	}

	/** Comes before the release. */
	void confirmed(Link server, long round, Set<String> targets) {
		List<Object> fields = new ArrayList<>(List.of(CONFIRMED, round));
		targets.forEach((target) -> Collections.addAll(fields, RELEASED + target, round));
		this.ledger.mark(server, fields.toArray());
	}

	public boolean isConfirmedIn(Link server, long epoch) {
		return read(server, List.of(CONFIRMED))[0] >= firstRoundOf(epoch);
	}

	public long round(Link server) {
		return read(server, List.of(ROUND))[0];
	}

	/** Whether the server has seen keys move after an epoch. */
	public boolean hasMovedAfter(Link server, long epoch) {
		AtomicBoolean parked = new AtomicBoolean();
		this.ledger.readParked(server,
				(target, entries) -> parked.compareAndSet(false, entries.get(0).epoch() > epoch));
		return parked.get() || round(server) >> ROUND_BITS > epoch;
	}

	/**
	 * Returns, for each target, the last round since an epoch in which a source has let
	 * go of its keys. A target that has not seen that round lacks them.
	 */
	public Map<String, Long> released(Link source, List<String> targets, long since) {
		long[] rounds = read(source, targets.stream().map(RELEASED::concat).toList());
		return IntStream.range(0, rounds.length)
			.filter((i) -> rounds[i] >> ROUND_BITS >= since)
			.boxed()
			.collect(Collectors.toMap(targets::get, (i) -> rounds[i]));
	}

	private long[] read(Link server, List<String> marks) {
		return Replies.list(server.call(this.ledger.reading(marks)))
			.stream()
			.mapToLong((mark) -> (mark != null) ? Replies.number(mark) : 0)
			.toArray();
	}

}

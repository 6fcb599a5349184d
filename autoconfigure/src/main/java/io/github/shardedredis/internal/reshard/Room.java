package io.github.shardedredis.internal.reshard;

import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

import io.github.shardedredis.internal.ledger.Ledger;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.transport.Replies;

/**
 * Tells when a sweep must wait for a round. Parked originals take more memory than their
 * keys did, and on a cancel's way back they stand beside the copies that return.
 */
public final class Room {

	/** A server counts as full from this share of its {@code maxmemory} on. */
	private static final double FULL = 0.9;

	/** A cache is always full, and would otherwise need a round for each page. */
	private static final double TOLERATED_SHARE_OF_KEYS = 0.01;

	private static final Pattern KEYS = Pattern.compile("keys=(\\d+)");

	private final Ledger ledger;

	private final Set<String> unlimited = ConcurrentHashMap.newKeySet();

	Room(Ledger ledger) {
		this.ledger = ledger;
	}

	/** Returns how many more bytes fit under {@code maxmemory}, and in the machine. */
	public static long free(Map<String, String> info) {
		long limit = Stream.of("maxmemory", "total_system_memory")
			.mapToLong((field) -> Long.parseLong(info.getOrDefault(field, "0")))
			.filter((bytes) -> bytes > 0)
			.min()
			.orElse(Long.MAX_VALUE);
		return Math.max(0, limit - Long.parseLong(info.getOrDefault("used_memory", "0")));
	}

	/** Returns what a full server keeps, and nothing for one with room. */
	Crowding look(ShardSession server) {
		Map<String, String> info = this.unlimited.contains(server.name()) ? Map.of() : server.info();
		long limit = Long.parseLong(info.getOrDefault("maxmemory", "0"));
		if (limit == 0) {
			this.unlimited.add(server.name());
		}
		boolean full = limit > 0 && Long.parseLong(info.getOrDefault("used_memory", "0")) >= FULL * limit;
		Object parked = full ? Replies.list(server.call(this.ledger.poll())).get(0) : null;
		return (parked != null) ? new Crowding(Replies.number(parked), keys(info)) : new Crowding(0, 0);
	}

	/** Counts those of all databases, which share the memory. */
	private static long keys(Map<String, String> info) {
		return info.values()
			.stream()
			.map(KEYS::matcher)
			.filter(Matcher::lookingAt)
			.mapToLong((line) -> Long.parseLong(line.group(1)))
			.sum();
	}

	record Crowding(long parked, long keys) {

		boolean isTolerable() {
			return this.parked <= TOLERATED_SHARE_OF_KEYS * this.keys;
		}

	}

}

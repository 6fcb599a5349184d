package io.github.shardedredis.internal.transfer;

import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.transport.Link;
import io.github.shardedredis.internal.transport.Replies;

/**
 * Turns TTLs on one server into deadlines on another's clock. That clock is read just
 * after them, so neither a pause nor a difference of the clocks shifts them.
 */
final class Deadlines {

	/** What {@code PTTL} says of a key that does not expire. */
	static final long NONE = -1;

	/** What {@code PTTL} says of a missing key. */
	static final long GONE = -2;

	/** How much later than its deadline a copy may expire. It is never early. */
	private static final long MAX_LATENESS_MILLIS = 100;

	private static final int MAX_TRIES = 50;

	private Deadlines() {
	}

	static long of(Link source, byte[] key, Link target) {
		return read(target, () -> ttls(source, List.of(key)))[0];
	}

	/** Returns a deadline, {@link #NONE} or {@link #GONE} for each TTL. */
	static long[] read(Link target, Supplier<long[]> ttls) {
		return read(target, System.nanoTime(), ttls.get(), ttls);
	}

	/** Starts from TTLs that were asked for at that {@link System#nanoTime()}. */
	static long[] read(Link target, long firstAskedAt, long[] first, Supplier<long[]> again) {
		long askedAt = firstAskedAt;
		long[] ttls = first;
		for (int tries = 0; tries < MAX_TRIES; tries++) {
			if (Arrays.stream(ttls).allMatch((ttl) -> ttl < 0)) {
				return ttls;
			}
			Object time = target.call(Protocol.Command.TIME);
			if (isRecent(askedAt)) {
				return Arrays.stream(ttls).map((ttl) -> after(time, ttl)).toArray();
			}
			askedAt = System.nanoTime();
			ttls = again.get();
		}
		throw new JedisDataException("A round trip to each of two shards never took less than " + MAX_LATENESS_MILLIS
				+ " ms, so a key's TTL cannot be carried over. Find what slows the servers or the network.");
	}

	static boolean isRecent(long askedAt) {
		return System.nanoTime() - askedAt < TimeUnit.MILLISECONDS.toNanos(MAX_LATENESS_MILLIS);
	}

	static long[] ttls(Link source, List<byte[]> keys) {
		return Arrays.stream(source.askEach(Protocol.Command.PTTL, keys)).mapToLong(Replies::number).toArray();
	}

	/**
	 * Adds a TTL to a reply to {@code TIME}. A key may expire at the very end of time.
	 */
	static long after(@Nullable Object time, long ttl) {
		if (ttl < 0) {
			return ttl;
		}
		List<@Nullable Object> parts = Replies.list(time);
		long now = Replies.number(parts.get(0)) * 1000 + Replies.number(parts.get(1)) / 1000 + 1;
		return now + Math.min(ttl, Long.MAX_VALUE - now);
	}

}

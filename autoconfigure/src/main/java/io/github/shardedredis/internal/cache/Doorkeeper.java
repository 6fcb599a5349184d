package io.github.shardedredis.internal.cache;

import java.util.concurrent.TimeUnit;

/**
 * Lets a key into a full cache only at its second miss. Caffeine would soon drop a key
 * that is read once, but only after the cost of asking for its TTL and storing it.
 */
final class Doorkeeper {

	private static final long FULL_NANOS = TimeUnit.SECONDS.toNanos(1);

	private static final int MAX_KEYS = 1 << 24;

	/** The hashes of keys that were missed. A race costs one miss more or less. */
	private final int[] missed;

	private volatile long evictedAt = System.nanoTime() - FULL_NANOS;

	/** Remembers about so many keys. */
	Doorkeeper(long keys) {
		this.missed = new int[(int) Math.max(1, Math.min(keys, MAX_KEYS))];
	}

	long bytes() {
		return (long) Integer.BYTES * this.missed.length;
	}

	/** The cache counts as full for a while after it has had to make room. */
	void evicted() {
		this.evictedAt = System.nanoTime();
	}

	boolean admits(Bytes key, long now) {
		int at = Math.floorMod(key.hashCode(), this.missed.length);
		boolean known = this.missed[at] == key.hashCode();
		this.missed[at] = key.hashCode();
		return known || now - this.evictedAt >= FULL_NANOS;
	}

}

package io.github.shardedredis.internal.cache;

import java.util.Arrays;
import java.util.concurrent.TimeUnit;

/**
 * Lets a key into a full cache only at its second miss. Caffeine would soon drop a key
 * that is read once, but only after the cost of asking for its TTL and storing it.
 */
final class Doorkeeper {

	private static final long FULL_NANOS = TimeUnit.SECONDS.toNanos(1);

	private static final int MAX_KEYS = 1 << 24;

	/** So few of the bits are ever set that one key seldom passes for another. */
	private static final int BITS_PER_KEY = 16;

	private final int keys;

	// Callers race on these two, which costs a miss more or less.

	/** A bit for each key that was missed, by its hash. */
	private final long[] missed;

	private int count;

	private volatile long evictedAt = System.nanoTime() - FULL_NANOS;

	/** Remembers so many keys, and then starts afresh. */
	Doorkeeper(long keys) {
		this.keys = (int) Math.min(keys, MAX_KEYS);
		this.missed = new long[this.keys * BITS_PER_KEY / Long.SIZE + 1];
	}

	long bytes() {
		return (long) Long.BYTES * this.missed.length;
	}

	/** The cache counts as full for a while after it has had to make room. */
	void evicted() {
		this.evictedAt = System.nanoTime();
	}

	boolean admits(Bytes key, long now) {
		int bit = Math.floorMod(key.hashCode(), this.missed.length * Long.SIZE);
		long mask = 1L << (bit % Long.SIZE);
		if ((this.missed[bit / Long.SIZE] & mask) != 0) {
			return true;
		}
		if (++this.count > this.keys) {
			this.count = 0;
			Arrays.fill(this.missed, 0);
		}
		this.missed[bit / Long.SIZE] |= mask;
		return now - this.evictedAt >= FULL_NANOS;
	}

}

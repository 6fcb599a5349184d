package io.github.shardedredis.ring;

import java.util.stream.IntStream;

/**
 * A division of the circle of {@link HashFunction positions} among shards, which it knows
 * by their index in the configured list.
 */
interface Circle {

	int owner(long position);

	/**
	 * Return the owner of a position and then each next owner once.
	 */
	IntStream owners(long position);

	/**
	 * Return the fraction of the circle that a shard owns.
	 */
	double share(int shard);

	/**
	 * Add what decides the name of each position's owner, and nothing else.
	 */
	void describe(Fingerprint fingerprint);

}

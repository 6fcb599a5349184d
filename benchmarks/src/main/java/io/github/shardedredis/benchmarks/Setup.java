package io.github.shardedredis.benchmarks;

import java.time.Duration;

import redis.clients.jedis.Protocol;

/**
 * The servers and the network of a scenario. Consecutive rows with equal setups share
 * their servers.
 *
 * @param name tells apart setups that must not share keys
 * @param shards how many servers hold keys
 * @param spares how many more stand empty
 * @param delay the network's delay each way
 * @param timeout the clients' command timeout
 * @param durable whether a killed server comes back with its data
 */
record Setup(String name, int shards, int spares, Duration delay, Duration timeout, boolean durable) {

	static final int SHARDS = 4;

	static final Duration DEFAULT_TIMEOUT = Duration.ofMillis(Protocol.DEFAULT_TIMEOUT);

	static final Setup STANDARD = of("standard", SHARDS);

	static final Setup DELAYED = new Setup("delayed", SHARDS, 0, Duration.ofMillis(1), DEFAULT_TIMEOUT, false);

	static Setup of(String name, int shards) {
		return new Setup(name, shards, 0, Duration.ZERO, DEFAULT_TIMEOUT, false);
	}

}

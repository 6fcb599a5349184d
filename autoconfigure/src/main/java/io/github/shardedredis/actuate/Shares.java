package io.github.shardedredis.actuate;

import java.util.Map;
import java.util.stream.Collectors;

import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.ring.Shard;

/**
 * Reads a ring by the name of a shard, which need not be part of it.
 */
final class Shares {

	private Shares() {
	}

	static double of(HashRing ring, String shardName) {
		return ring.share(Shard.named(shardName, 0));
	}

	static Map<String, Integer> weights(HashRing ring) {
		return ring.shards().stream().collect(Collectors.toMap(Shard::name, Shard::weight));
	}

}

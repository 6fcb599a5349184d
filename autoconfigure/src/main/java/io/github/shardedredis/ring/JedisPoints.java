package io.github.shardedredis.ring;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

import io.github.shardedredis.ring.PointCircle.Claim;

/**
 * Puts points where ShardedJedis does.
 */
final class JedisPoints {

	private static final int POINTS_PER_WEIGHT = 160;

	private static final int MAX_TOTAL_WEIGHT = 25_000;

	private JedisPoints() {
	}

	static Circle circle(Placement placement, HashFunction hash, List<Shard> shards) {
		long totalWeight = shards.stream().mapToLong(Shard::weight).sum();
		if (totalWeight > MAX_TOTAL_WEIGHT) {
			throw new IllegalArgumentException(
					"The weights add up to " + totalWeight + ", for which placement " + placement.id() + " would need "
							+ totalWeight * POINTS_PER_WEIGHT + " ring points. Use weights that add up to "
							+ MAX_TOTAL_WEIGHT + " or less, or the balanced placement, which takes any weights.");
		}
		List<Claim> claims = new ArrayList<>();
		for (int index = 0; index < shards.size(); index++) {
			Shard shard = shards.get(index);
			String prefix = labelPrefix(placement, shard, index);
			long[] positions = new long[POINTS_PER_WEIGHT * shard.weight()];
			Arrays.setAll(positions, (n) -> hash.position(prefix + n));
			claims.add(new Claim(index, positions));
		}
		return new PointCircle(shards, claims);
	}

	private static String labelPrefix(Placement placement, Shard shard, int index) {
		if (!shard.named()) {
			return "SHARD-" + index + "-NODE-";
		}
		return (placement == Placement.JEDIS_2) ? shard.name() + "*" + shard.weight() : shard.name() + "*";
	}

}

package io.github.shardedredis.reshard;

import java.util.Map;

import org.springframework.util.Assert;

/**
 * What a reshard aims for, and what it may do on the way.
 *
 * @param weights weights that replace the configured ones, by shard name; 0 drains a
 * shard
 * @param keysPerSecond the most keys to move in a second, or 0 for no limit
 * @param deleteMisplaced whether to delete keys found on a shard that does not own them,
 * rather than refuse
 * @param force whether to go ahead although other clients are connected, an instance does
 * not know every shard, or the keys may not fit
 */
public record ReshardOptions(Map<String, Integer> weights, int keysPerSecond, boolean deleteMisplaced, boolean force) {

	/** Move to the configured layout at full speed, and refuse on any doubt. */
	public static final ReshardOptions DEFAULTS = new ReshardOptions(Map.of(), 0, false, false);

	public ReshardOptions {
		weights = Map.copyOf(weights);
		checkRate(keysPerSecond);
	}

	static void checkRate(int keysPerSecond) {
		Assert.isTrue(keysPerSecond >= 0, "keysPerSecond must be positive, or 0 for no limit");
	}

	/**
	 * Returns a copy that aims for other weights than the configured ones.
	 * @param weights weights by shard name
	 * @return the copy
	 */
	public ReshardOptions withWeights(Map<String, Integer> weights) {
		return new ReshardOptions(weights, this.keysPerSecond, this.deleteMisplaced, this.force);
	}

	/**
	 * Returns a throttled copy.
	 * @param keysPerSecond the most keys to move in a second, or 0 for no limit
	 * @return the copy
	 */
	public ReshardOptions withKeysPerSecond(int keysPerSecond) {
		return new ReshardOptions(this.weights, keysPerSecond, this.deleteMisplaced, this.force);
	}

	/**
	 * Returns a copy that deletes misplaced keys first.
	 * @return the copy
	 */
	public ReshardOptions deletingMisplaced() {
		return new ReshardOptions(this.weights, this.keysPerSecond, true, this.force);
	}

	/**
	 * Returns a copy that overrides the refusals that an operator can rule out.
	 * @return the copy
	 */
	public ReshardOptions forced() {
		return new ReshardOptions(this.weights, this.keysPerSecond, this.deleteMisplaced, true);
	}

}

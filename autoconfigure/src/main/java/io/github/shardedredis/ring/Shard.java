package io.github.shardedredis.ring;

/**
 * One member of a {@link HashRing}.
 *
 * @param name what the shard is called; for an unnamed node its address
 * @param weight the shard's share of the keys relative to the others; 0 drains it
 * @param named whether the name was chosen by the user, which changes where some
 * {@link Placement placements} put the shard
 */
public record Shard(String name, int weight, boolean named) {

	public Shard {
		if (name.isBlank()) {
			throw new IllegalArgumentException("A shard's name is blank. Give it a name, or leave it unnamed.");
		}
		if (weight < 0) {
			throw new IllegalArgumentException("Shard '" + name + "' has the negative weight " + weight
					+ ". Use 1 or more, or 0 to give it no keys.");
		}
	}

	/**
	 * Create a shard that is known by a name, and so keeps its keys when its address
	 * changes.
	 * @param name the name
	 * @param weight the weight, 0 or more
	 * @return the shard
	 */
	public static Shard named(String name, int weight) {
		return new Shard(name, weight, true);
	}

	/**
	 * Create a shard that is known by its address.
	 * @param address {@code host:port} as configured ({@code [::1]:6379} for IPv6) plus
	 * {@code /db} when the database is not 0, or the name of a Sentinel master
	 * @param weight the weight, 0 or more
	 * @return the shard
	 */
	public static Shard unnamed(String address, int weight) {
		return new Shard(address, weight, false);
	}

}

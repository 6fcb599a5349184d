package io.github.shardedredis.reshard;

import java.util.List;

/**
 * What a reshard would move.
 *
 * @param moves the keys and bytes that would go from each shard to each other
 * @param obstacles why it would be refused now, each with its cure; empty if it can start
 * @param fits whether every target has room under its {@code maxmemory}; {@code false},
 * with no moves, if a shard could not be asked
 */
public record ReshardPlan(List<Move> moves, List<String> obstacles, boolean fits) {

	public ReshardPlan {
		moves = List.copyOf(moves);
		obstacles = List.copyOf(obstacles);
	}

	/**
	 * Returns how many keys would move.
	 * @return the sum over all moves
	 */
	public long keys() {
		return this.moves.stream().mapToLong(Move::keys).sum();
	}

	/**
	 * The keys that would go from one shard to another.
	 *
	 * @param from the name of their owner
	 * @param to the name of their next owner
	 * @param keys how many there are
	 * @param bytes the memory that they take, as {@code MEMORY USAGE} estimates it
	 */
	public record Move(String from, String to, long keys, long bytes) {
	}

}

package io.github.shardedredis.ring;

import java.util.List;
import java.util.stream.IntStream;

/**
 * A circle of equal arcs, with a table of the shard that {@link Rendezvous} gives each
 * to.
 */
final class BalancedCircle implements Circle {

	private static final int ARC_BITS = 20;

	private static final int ARCS = 1 << ARC_BITS;

	/** Few enough for the working arrays to stay in the first-level cache. */
	private static final int ARCS_PER_BATCH = 512;

	private final Rendezvous rendezvous;

	/**
	 * The owners, packed so that the table stays in a processor's cache: 256 KiB for four
	 * shards. An entry's width is a power of two, so none straddles two words.
	 */
	private final long[] table;

	private final int entryBits;

	private final int entryMask;

	private final int[] arcCounts;

	BalancedCircle(List<Shard> shards) {
		this.rendezvous = new Rendezvous(shards);
		this.entryBits = entryBits(shards.size());
		this.entryMask = (1 << this.entryBits) - 1;
		this.table = new long[ARCS / Long.SIZE * this.entryBits];
		this.arcCounts = new int[shards.size()];
		int[] owners = new int[ARCS_PER_BATCH];
		for (int arc = 0; arc < ARCS; arc += ARCS_PER_BATCH) {
			this.rendezvous.decide(arc, owners);
			store(arc, owners);
		}
	}

	private static int entryBits(int shards) {
		int bits = 1;
		while ((1 << bits) < shards) {
			bits *= 2;
		}
		return bits;
	}

	private void store(int firstArc, int[] owners) {
		for (int i = 0; i < owners.length; i++) {
			int bit = (firstArc + i) * this.entryBits;
			this.table[bit >>> 6] |= (long) owners[i] << (bit & 63);
			this.arcCounts[owners[i]]++;
		}
	}

	private static int arc(long position) {
		return (int) (position >>> (Long.SIZE - ARC_BITS));
	}

	@Override
	public int owner(long position) {
		int bit = arc(position) * this.entryBits;
		return (int) (this.table[bit >>> 6] >>> (bit & 63)) & this.entryMask;
	}

	@Override
	public IntStream owners(long position) {
		return this.rendezvous.standings(arc(position));
	}

	@Override
	public double share(int shard) {
		return (double) this.arcCounts[shard] / ARCS;
	}

	@Override
	public void describe(Fingerprint fingerprint) {
		this.rendezvous.describe(fingerprint.add("arcs"));
	}

}

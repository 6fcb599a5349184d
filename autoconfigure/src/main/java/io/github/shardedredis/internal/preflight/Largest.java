package io.github.shardedredis.internal.preflight;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.function.ToLongFunction;

import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.reshard.ReshardPlan.Size;
import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.ring.Shard;

/**
 * Finds the largest keys and hash tags in bounded memory. Small tags are forgotten now
 * and then, so the figures of a tag can be too low.
 */
final class Largest {

	private static final int SHOWN = 10;

	private static final int MAX_TAGS = 20_000;

	/** A smaller tag harms no server, however little else there is. */
	private static final long MIN_WARNING_BYTES = 1024 * 1024;

	private static final Comparator<Size> BY_BYTES = Comparator.comparingLong(Size::bytes);

	private final HashRing ring;

	private final PriorityQueue<Size> keys = new PriorityQueue<>(BY_BYTES);

	/** By name and hash, since a name is cut short. */
	private final Map<List<?>, Size> tags = new HashMap<>();

	private long totalBytes;

	Largest(HashRing ring) {
		this.ring = ring;
	}

	synchronized void add(String shard, byte[] key, long bytes) {
		this.totalBytes += bytes;
		if (this.keys.size() < SHOWN || bytes > this.keys.element().bytes()) {
			this.keys.add(new Size(Replies.printable(key), shard, 1, bytes));
			if (this.keys.size() > SHOWN) {
				this.keys.remove();
			}
		}
		byte[] tag = this.ring.hashTag(key);
		if (tag != null) {
			String name = Replies.printable(tag);
			this.tags.merge(List.of(name, Arrays.hashCode(tag)), new Size(name, shard, 1, bytes),
					(sum, one) -> new Size(name, shard, sum.keys() + 1, sum.bytes() + bytes));
		}
		if (this.tags.size() > MAX_TAGS) {
			long median = this.tags.values().stream().mapToLong(Size::bytes).sorted().toArray()[MAX_TAGS / 2];
			this.tags.values().removeIf((size) -> size.bytes() <= median);
		}
	}

	synchronized List<Size> keys() {
		return this.keys.stream().sorted(BY_BYTES.reversed()).toList();
	}

	synchronized List<Size> tags() {
		return this.tags.values()
			.stream()
			.filter((tag) -> tag.keys() > 1)
			.sorted(BY_BYTES.reversed())
			.limit(SHOWN)
			.toList();
	}

	/** Names the tags that take over half of what their shard should, or can, hold. */
	synchronized List<String> warnings(ToLongFunction<String> maxMemory) {
		List<String> warnings = new ArrayList<>();
		for (Size tag : tags()) {
			long fair = (long) (this.totalBytes * this.ring.share(Shard.named(tag.shard(), 0)));
			long limit = maxMemory.applyAsLong(tag.shard());
			if (tag.bytes() >= MIN_WARNING_BYTES && tag.bytes() > Math.min(fair, limit) / 2) {
				warnings.add("The hash tag {" + tag.name() + "} keeps " + tag.keys() + " keys of " + tag.bytes()
						+ " bytes on shard '" + tag.shard() + "', whose "
						+ ((limit < fair) ? "maxmemory is " + limit : "share of all keys is " + fair)
						+ " bytes. No reshard can spread them. Unless they must stay together, keep the braces "
						+ "out of their names, as by hashing a part that is JSON.");
			}
		}
		return warnings;
	}

}

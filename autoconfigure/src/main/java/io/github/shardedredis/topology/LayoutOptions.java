package io.github.shardedredis.topology;

import java.util.Set;

import org.springframework.util.Assert;

/**
 * Settings of the layout record.
 *
 * @param recorded whether the layout is recorded on the shards, which guards against a
 * wrong node list and allows resharding
 * @param keyPrefix the start of every key that the library writes for itself
 * @param lost shards whose data is gone for good, each as the token ({@code name@digest})
 * that the refusal prints
 */
public record LayoutOptions(boolean recorded, String keyPrefix, Set<String> lost) {

	/** The settings that apply where none are configured. */
	public static final LayoutOptions DEFAULTS = new LayoutOptions(true, "__sharded-redis__:", Set.of());

	/** Settings under which nothing of the library's own is kept on the shards. */
	public static final LayoutOptions UNRECORDED = new LayoutOptions(false, DEFAULTS.keyPrefix(), Set.of());

	public LayoutOptions {
		Assert.hasText(keyPrefix, "The key prefix must not be empty");
		lost = Set.copyOf(lost);
	}

}

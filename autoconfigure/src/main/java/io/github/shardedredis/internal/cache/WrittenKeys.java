package io.github.shardedredis.internal.cache;

import java.util.ArrayList;
import java.util.List;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.layout.Layout;
import io.github.shardedredis.internal.routing.Route;

/**
 * The keys that a command may write.
 *
 * @param named those among its arguments
 * @param tags the hash tags of those that it may build
 * @param anyKey whether it may write any key on the shard of the named ones, or on any
 * shard if none is named
 * @param layout the layout when the command began; none if it names no key
 * @param shard the only shard on which a command without keys runs, if known
 */
public record WrittenKeys(List<byte[]> named, List<byte[]> tags, boolean anyKey, @Nullable Layout layout,
		@Nullable String shard) {

	public static final WrittenKeys NONE = new WrittenKeys(List.of(), List.of(), false, null);

	public static final WrittenKeys ANY = new WrittenKeys(List.of(), List.of(), true, null);

	public WrittenKeys(List<byte[]> named, List<byte[]> tags, boolean anyKey, @Nullable Layout layout) {
		this(named, tags, anyKey, layout, null);
	}

	public WrittenKeys confinedTo(@Nullable String only) {
		return (only != null && this.anyKey && this.named.isEmpty())
				? new WrittenKeys(this.named, this.tags, true, this.layout, only) : this;
	}

	/** Returns the keys among a command's arguments. */
	public static List<byte[]> named(Route route, CommandArguments command) {
		try {
			int[] positions = route.keys().find(command);
			List<byte[]> keys = new ArrayList<>(positions.length);
			for (int at : positions) {
				keys.add(command.get(at).getRaw());
			}
			return keys;
		}
		catch (IllegalArgumentException | IndexOutOfBoundsException ex) {
			// The planner refuses a malformed command.
			return List.of();
		}
	}

}

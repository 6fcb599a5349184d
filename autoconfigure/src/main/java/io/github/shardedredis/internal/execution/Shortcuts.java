package io.github.shardedredis.internal.execution;

import java.util.List;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.cache.Fill;
import io.github.shardedredis.internal.cache.Miss;
import io.github.shardedredis.internal.cache.NearCache;
import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.replica.ReplicaRead;
import io.github.shardedredis.internal.replica.ReplicaReads;
import io.github.shardedredis.internal.routing.Plan;
import io.github.shardedredis.internal.shard.StaleRouteException;

/**
 * Finds who may answer a read before its primary is asked: the near cache, or else a
 * replica. What the cache covers never goes to a replica, which may be further behind.
 */
final class Shortcuts {

	private final LayoutTracker tracker;

	private final OwnWrites writes;

	Shortcuts(LayoutTracker tracker, OwnWrites writes) {
		this.tracker = tracker;
		this.writes = writes;
	}

	/** Whether a command is a read of keys that the cache or the replicas cover. */
	boolean mayServe(CommandArguments command) {
		NearCache cache = this.writes.cache();
		ReplicaReads replicas = this.writes.replicas();
		return (cache != null && (cache.canAnswer(command) || CachedValues.suit(cache, command)))
				|| (replicas != null && !replicas.keysOf(command).isEmpty());
	}

	/**
	 * Begins a read on one shard without waiting. Returns null if there is no shortcut.
	 */
	@Nullable Shortcut begin(ActiveLayout active, Plan.Send read) {
		NearCache cache = this.writes.cache();
		CommandArguments command = read.command();
		if (cache != null && CachedValues.suit(cache, command)) {
			return CachedValues.begin(cache, command, active.session(read.shard()));
		}
		if (cache != null && cache.canAnswer(command)) {
			Object reply = cache.lookUp(command);
			return (reply != Miss.INSTANCE) ? new Shortcut.Known(reply) : fill(cache, command);
		}
		ReplicaReads replicas = this.writes.replicas();
		return (replicas != null) ? onReplica(replicas, active, command, replicas.keysOf(command)) : null;
	}

	/**
	 * Runs a read on this thread. Returns its reply, an exception, or a {@link Miss} if
	 * the command must be sent as it is.
	 */
	@Nullable Object await(CommandArguments command, Servers servers) {
		NearCache cache = this.writes.cache();
		if (cache != null && CachedValues.suit(cache, command)) {
			return CachedValues.await(cache, command, (commands) -> servers.execute(commands, null));
		}
		if (cache != null && cache.canAnswer(command)) {
			Object reply = cache.lookUp(command);
			return (reply != Miss.INSTANCE) ? reply : await(fill(cache, command));
		}
		ReplicaReads replicas = this.writes.replicas();
		if (replicas == null) {
			return Miss.INSTANCE;
		}
		List<byte[]> keys = replicas.keysOf(command);
		return (keys.size() > 1) ? servers.execute(List.of(command), replicas).get(0)
				: await(onReplica(replicas, this.tracker.current(), command, keys));
	}

	private static @Nullable Object await(@Nullable Shortcut shortcut) {
		return (shortcut != null) ? shortcut.await() : Miss.INSTANCE;
	}

	private static @Nullable Shortcut fill(NearCache cache, CommandArguments command) {
		Fill fill = cache.beginFill(command);
		if (fill == null) {
			return null;
		}
		if (!fill.leads()) {
			return new Shortcut.Shared(fill, System.nanoTime());
		}
		return new Shortcut.Request(fill.session(), List.of(fill.timeToLive(), command), (replies) -> {
			fill.complete(replies[0], replies[1]);
			return (replies[1] instanceof StaleRouteException) ? Miss.INSTANCE : replies[1];
		});
	}

	/** The keys must all be on one shard. */
	private static @Nullable Shortcut onReplica(ReplicaReads replicas, ActiveLayout active, CommandArguments command,
			List<byte[]> keys) {
		ReplicaRead read = keys.isEmpty() ? null : replicas.begin(active, active.layout().owner(keys.get(0)));
		if (read == null || !read.mayAnswer(keys)) {
			return null;
		}
		CommandArguments check = read.check();
		return new Shortcut.Request(read.session(), (check != null) ? List.of(command, check) : List.of(command),
				(replies) -> read.accepts(replies[0], replies[replies.length - 1]) ? replies[0] : Miss.INSTANCE);
	}

	/** Runs commands past the cache, with an exception for each that failed. */
	@FunctionalInterface
	interface Servers {

		List<@Nullable Object> execute(List<CommandArguments> commands, @Nullable ReplicaReads replicas);

	}

}

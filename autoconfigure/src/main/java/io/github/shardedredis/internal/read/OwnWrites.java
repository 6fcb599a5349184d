package io.github.shardedredis.internal.read;

import java.util.List;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.function.Supplier;

import org.jspecify.annotations.Nullable;
import org.springframework.dao.InvalidDataAccessApiUsageException;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.cache.NearCache;
import io.github.shardedredis.internal.cache.RecentWrites;
import io.github.shardedredis.internal.cache.WrittenKeys;
import io.github.shardedredis.internal.dispatch.RouteLookup;
import io.github.shardedredis.internal.layout.Layout;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.replica.ReplicaReads;
import io.github.shardedredis.internal.routing.KeyShapes;
import io.github.shardedredis.internal.routing.LuaScript;
import io.github.shardedredis.internal.routing.Route;
import io.github.shardedredis.internal.script.UndeclaredKeys;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.PlainReads;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardUnavailableException;

/**
 * Says which keys a command may write, and tells the near cache and the replica reads
 * while it runs.
 */
public final class OwnWrites {

	private final LayoutTracker tracker;

	private final RouteLookup routes;

	private final UndeclaredKeys undeclared;

	private final RecentWrites recent = new RecentWrites();

	private volatile @Nullable NearCache cache;

	private volatile @Nullable ReplicaReads replicas;

	public OwnWrites(LayoutTracker tracker, RouteLookup routes, UndeclaredKeys undeclared) {
		this.tracker = tracker;
		this.routes = routes;
		this.undeclared = undeclared;
	}

	public void reportTo(NearCache cache) {
		this.cache = cache;
	}

	public void reportTo(ReplicaReads replicas) {
		this.replicas = replicas;
	}

	@Nullable ReplicaReads replicas() {
		return this.replicas;
	}

	public RecentWrites recent() {
		return this.recent;
	}

	private boolean isHeard() {
		return this.cache != null || this.replicas != null;
	}

	public @Nullable NearCache cache() {
		return this.cache;
	}

	/** Lets the commonest commands pass the near cache for the price of one test. */
	public boolean isOutside(Route route, CommandArguments command) {
		NearCache near = this.cache;
		if (near == null || this.replicas != null) {
			return !isHeard();
		}
		int at = (route.kind() == Route.Kind.ONE_KEY) ? route.keys().find(command)[0] : Integer.MAX_VALUE;
		return at < command.size() && !near.covers(command.get(at).getRaw());
	}

	/** Errs towards too many: the sources of a {@code SUNIONSTORE} are among them. */
	public WrittenKeys of(Route route, CommandArguments command) {
		if (PlainReads.areAll(List.of(command))) {
			return WrittenKeys.NONE;
		}
		if (route.kind() == Route.Kind.EVERY_SHARD) {
			return Commands.word(command, 0).startsWith("FLUSH") ? WrittenKeys.ANY : WrittenKeys.NONE;
		}
		List<byte[]> named = WrittenKeys.named(route, command);
		LuaScript script = (route.kind() == Route.Kind.SCRIPT && command.size() > 1) ? this.undeclared.scriptOf(command)
				: null;
		if (script == null || !script.mayBuildKeys()) {
			return of(named);
		}
		// Only the guard holds a script to the hash tags of its keys.
		Layout layout = this.tracker.layout();
		if (layout.hasOneShard() || named.isEmpty() || script == LuaScript.UNSEEN) {
			return new WrittenKeys(named, List.of(), true, layout);
		}
		return new WrittenKeys(named, named.stream().map((key) -> KeyShapes.hashedPart(layout.ring(), key)).toList(),
				false, layout);
	}

	public WrittenKeys of(List<byte[]> keys) {
		return new WrittenKeys(keys, List.of(), false, this.tracker.layout());
	}

	/** Runs the action that sends one command. */
	public <T extends @Nullable Object> T during(Route route, CommandArguments command, @Nullable String shard,
			Supplier<T> action) {
		return isHeard() ? announce(List.of(of(route, command).confinedTo(shard)), action, (reply, at) -> null)
				: action.get();
	}

	/** Runs the action that sends a transaction. */
	public <T extends @Nullable Object> T during(List<CommandArguments> commands, Supplier<T> action) {
		return isHeard() ? announce(commands.stream().map(this::orAny).toList(), action, (replies, at) -> null)
				: action.get();
	}

	/** Runs the action that sends a pipeline, and gives a reply or a failure for each. */
	public List<@Nullable Object> duringEach(List<CommandArguments> commands, @Nullable String shard,
			Supplier<List<@Nullable Object>> action) {
		return isHeard() ? announce(commands.stream().map((command) -> orAny(command).confinedTo(shard)).toList(),
				action, List::get) : action.get();
	}

	/** A server that could not describe a command now may do so when it is planned. */
	public WrittenKeys orAny(CommandArguments command) {
		try {
			return of(this.routes.find(command), command);
		}
		catch (RuntimeException ex) {
			return WrittenKeys.ANY;
		}
	}

	private <T extends @Nullable Object> T announce(List<WrittenKeys> writes, Supplier<T> action,
			BiFunction<T, Integer, @Nullable Object> outcomeAt) {
		IntFunction<@Nullable Object> outcomes = (at) -> null;
		writes.forEach(this::begin);
		try {
			T result = action.get();
			outcomes = (at) -> outcomeAt.apply(result, at);
			return result;
		}
		catch (RuntimeException ex) {
			outcomes = (at) -> ex;
			throw ex;
		}
		finally {
			for (int at = 0; at < writes.size(); at++) {
				end(writes.get(at), outcomes.apply(at));
			}
		}
	}

	public void begin(WrittenKeys written) {
		this.recent.begin(written);
		if (this.cache != null) {
			this.cache.invalidate(written);
		}
	}

	/**
	 * Follows the reply, or the failure. A write that a dead primary never got must not
	 * keep its key from the replicas. One on several keys may have run in part.
	 */
	@SuppressWarnings("ReferenceEquality")
	public void end(WrittenKeys written, @Nullable Object outcome) {
		boolean unsent = outcome instanceof ShardUnavailableException failure && !failure.isOutcomeUnknown()
				&& written.named().size() == 1;
		Layout layout = this.tracker.layout();
		boolean refused = written == WrittenKeys.ANY
				&& (outcome instanceof InvalidDataAccessApiUsageException || Replies.isUnknownCommand(outcome));
		this.recent.end(written, layout, !unsent && !refused);
		NearCache near = this.cache;
		if (near != null && layout != written.layout()) {
			// A read under the new layout has not seen this write under way.
			near.invalidate(written);
		}
		if (near != null && (written.anyKey() || !written.tags().isEmpty())) {
			near.hurry();
		}
	}

}

package io.github.shardedredis.internal.execution;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.RedisSystemException;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.cache.Miss;
import io.github.shardedredis.internal.cache.WrittenKeys;
import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.routing.Plan;
import io.github.shardedredis.internal.routing.Route;
import io.github.shardedredis.internal.routing.RouteTable;
import io.github.shardedredis.internal.shard.AsyncCall;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.transport.Replies;

/**
 * One command of an {@link AsyncRunner}: its plan, and the two ways to carry that out.
 * The runner decides when, and hands it from thread to thread.
 */
final class AsyncCommand {

	private final CommandRunner runner;

	private final CommandArguments command;

	/** Null if only a server can tell, which takes a thread. */
	private final @Nullable Route route;

	private ActiveLayout active;

	private @Nullable Plan plan;

	/** Those that have been sent: one for each part of the plan, unless on a shortcut. */
	private List<AsyncCall> calls = List.of();

	private @Nullable Object[] replies = {};

	/** A read looks for a shortcut once, when its turn comes. */
	private boolean seeksShortcut;

	private boolean onShortcut;

	/** Plans a command, and throws if it is refused. */
	AsyncCommand(CommandRunner runner, ActiveLayout active, CommandArguments command) {
		this.runner = runner;
		this.command = command;
		this.route = RouteTable.find(command);
		this.active = active;
		this.plan = planFor(active);
		this.seeksShortcut = runner.shortcuts().mayServe(command);
	}

	private @Nullable Plan planFor(ActiveLayout layout) {
		return (this.route != null) ? this.runner.plan(layout, this.route, this.command) : null;
	}

	CommandArguments arguments() {
		return this.command;
	}

	ActiveLayout active() {
		return this.active;
	}

	boolean blocks() {
		return this.plan == Plan.Procedure.BLOCKING;
	}

	/** Returns the keys, or the channel, on which it keeps its place among others. */
	List<byte[]> keys() {
		if (this.route == null || this.route.kind() == Route.Kind.CHANNEL) {
			return (this.command.size() > 1) ? List.of(this.command.get(1).getRaw()) : List.of();
		}
		return WrittenKeys.named(this.route, this.command);
	}

	/**
	 * Returns the keys that it may write, or null if nobody need be told. A command with
	 * no known route is left to the blocking code, which tells of it.
	 */
	@Nullable WrittenKeys written() {
		OwnWrites writes = this.runner.writes();
		return (this.route == null || writes.isOutside(this.route, this.command)) ? null
				: writes.of(this.route, this.command);
	}

	private boolean isPlannedFor(ActiveLayout current) {
		if (current != this.active) {
			try {
				Replies.orThrow(current.refusal());
				this.plan = planFor(current);
				this.active = current;
			}
			catch (RuntimeException ex) {
				// The blocking code will refuse it in the same words.
				return false;
			}
		}
		return true;
	}

	boolean seeksShortcut() {
		return this.seeksShortcut;
	}

	boolean isOnShortcut() {
		return this.onShortcut;
	}

	/** Starts a read by way of the near cache or replicas, if they can serve it. */
	boolean tryShortcut(ActiveLayout current, Deliveries deliveries, Runnable answered) {
		this.seeksShortcut = false;
		AsyncRead read = isPlannedFor(current) ? AsyncRead.prepare(this.runner.shortcuts(), current, parts()) : null;
		if (read == null) {
			return false;
		}
		this.onShortcut = true;
		this.calls = read.calls();
		read.send(deliveries, keepAndRun(answered));
		return true;
	}

	/** Makes a read whose shortcut has failed as good as unsent. */
	void leaveShortcut() {
		this.onShortcut = false;
		this.calls = List.of();
	}

	/** Returns a call for each part, or none if some step needs a thread to wait. */
	List<AsyncCall> prepare(ActiveLayout current) {
		List<Plan.Send> parts = isPlannedFor(current) ? parts() : List.of();
		List<AsyncCall> prepared = new ArrayList<>(parts.size());
		for (Plan.Send part : parts) {
			AsyncCall call = part.movingKeys().isEmpty() ? current.session(part.shard()).prepare(part.command()) : null;
			if (call == null) {
				return List.of();
			}
			prepared.add(call);
		}
		return prepared;
	}

	private List<Plan.Send> parts() {
		if (this.plan instanceof Plan.Send send) {
			return List.of(send);
		}
		return (this.plan instanceof Plan.Split split) ? split.parts() : List.of();
	}

	/** Sends the prepared calls, and hands a task over when all have been answered. */
	void send(List<AsyncCall> prepared, Deliveries deliveries, Runnable answered) {
		this.calls = prepared;
		deliveries.send(prepared, new Gathering(prepared.size(), deliveries, keepAndRun(answered))::part);
	}

	private Consumer<@Nullable Object[]> keepAndRun(Runnable answered) {
		return (all) -> {
			this.replies = all;
			answered.run();
		};
	}

	boolean wasSent() {
		return !this.calls.isEmpty();
	}

	/**
	 * Whether calls that have already been prepared under a layout are on the same
	 * sockets as this command's, wherever they share a key.
	 */
	boolean isOnSocketsOf(ActiveLayout layout) {
		for (AsyncCall call : this.calls) {
			if (!call.isSocketOpen()) {
				return false;
			}
		}
		return this.active == layout;
	}

	boolean wasTurnedAway() {
		for (Object reply : this.replies) {
			if (reply instanceof StaleRouteException || reply == Miss.INSTANCE) {
				return true;
			}
		}
		return false;
	}

	/** Returns the reply, or an exception, once all parts have been answered. */
	@Nullable Object reply() {
		return (this.plan instanceof Plan.Split split) ? orFailure(() -> split.merge().apply(this.replies))
				: this.replies[0];
	}

	/**
	 * Runs whatever has not been sent on this thread, and returns the reply or an
	 * exception.
	 * @param check may throw to keep a part from being sent
	 */
	@Nullable Object runRest(Runnable check) {
		if (!wasSent() || !(this.plan instanceof Plan.Split split)) {
			return run(this.command, check);
		}
		for (int i = 0; i < this.replies.length; i++) {
			if (this.replies[i] instanceof StaleRouteException) {
				this.replies[i] = run(split.parts().get(i).command(), check);
			}
		}
		return reply();
	}

	private @Nullable Object run(CommandArguments part, Runnable check) {
		return orFailure(() -> {
			check.run();
			return this.runner.execute(part);
		});
	}

	private static @Nullable Object orFailure(Supplier<@Nullable Object> action) {
		try {
			return action.get();
		}
		catch (RuntimeException ex) {
			return ex;
		}
		catch (Error ex) {
			// Thrown on, it would leave the caller and the command's keys waiting.
			return new RedisSystemException("This application failed during a command, which may have run: " + ex, ex);
		}
	}

}

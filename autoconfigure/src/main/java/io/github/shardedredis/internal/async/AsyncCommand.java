package io.github.shardedredis.internal.async;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.RedisSystemException;
import org.springframework.data.redis.connection.util.ByteArrayWrapper;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.cache.Miss;
import io.github.shardedredis.internal.cache.WrittenKeys;
import io.github.shardedredis.internal.execution.CommandRunner;
import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.read.OwnWrites;
import io.github.shardedredis.internal.read.ReadPlanner;
import io.github.shardedredis.internal.routing.Plan;
import io.github.shardedredis.internal.routing.Route;
import io.github.shardedredis.internal.routing.RouteTable;
import io.github.shardedredis.internal.script.ScriptCall;
import io.github.shardedredis.internal.script.UndeclaredKeys;
import io.github.shardedredis.internal.session.AsyncCall;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.transport.PlainReads;
import io.github.shardedredis.internal.transport.Replies;

/**
 * One command of an {@link AsyncRunner}: its plan, and the two ways to carry that out.
 * The runner decides when, and hands it from thread to thread.
 */
final class AsyncCommand {

	private final CommandRunner runner;

	private final ReadPlanner reads;

	private final UndeclaredKeys undeclared;

	private final CommandArguments command;

	/** Null if only a server can tell, which takes a thread. */
	private final @Nullable Route route;

	private final List<ByteArrayWrapper> keys;

	private final boolean onlyReads;

	private ActiveLayout active;

	private @Nullable Plan plan;

	/** Stands in for the plan of a script whose text is known. */
	private @Nullable ScriptCall script;

	/** Those that have been sent: one for each part of the plan, unless on a shortcut. */
	private List<AsyncCall> calls = List.of();

	private @Nullable Object[] replies = {};

	/** A read looks for a shortcut once, when its turn comes. */
	private boolean seeksShortcut;

	private boolean onShortcut;

	/** Plans a command, and throws if it is refused. */
	AsyncCommand(CommandRunner runner, ReadPlanner reads, UndeclaredKeys undeclared, ActiveLayout active,
			CommandArguments command) {
		this.reads = reads;
		this.undeclared = undeclared;
		this.runner = runner;
		this.command = command;
		this.route = RouteTable.find(command);
		this.active = active;
		planFor(active);
		this.keys = keysOf(this.route, command);
		this.onlyReads = PlainReads.areAll(List.of(command));
		this.seeksShortcut = reads.mayServe(command);
	}

	private void planFor(ActiveLayout layout) {
		Route route = this.route;
		if (route != null) {
			this.plan = this.runner.plan(layout, route, this.command);
			boolean guarded = this.plan == Plan.Procedure.BUILT_KEYS;
			this.script = (route.kind() == Route.Kind.SCRIPT && (guarded || this.plan instanceof Plan.Send))
					? this.undeclared.callOf(this.command, guarded, layout.layout()) : null;
		}
		this.active = layout;
	}

	private static List<ByteArrayWrapper> keysOf(@Nullable Route route, CommandArguments command) {
		if (route == null || route.kind() == Route.Kind.CHANNEL) {
			return (command.size() > 1) ? List.of(new ByteArrayWrapper(command.get(1).getRaw())) : List.of();
		}
		List<byte[]> named = WrittenKeys.named(route, command);
		List<ByteArrayWrapper> keys = new ArrayList<>(named.size());
		named.forEach((key) -> keys.add(new ByteArrayWrapper(key)));
		return keys;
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
	List<ByteArrayWrapper> keys() {
		return this.keys;
	}

	boolean onlyReads() {
		return this.onlyReads;
	}

	/** Whether it is a script that builds keys, and so moves all those of its tags. */
	boolean buildsKeys() {
		return this.script != null && this.plan == Plan.Procedure.BUILT_KEYS;
	}

	/**
	 * Returns the keys that it may write, or null if nobody need be told. A command with
	 * no known route is left to the blocking code, which tells of it.
	 */
	@Nullable WrittenKeys written(OwnWrites writes) {
		return (this.route == null || writes.isOutside(this.route, this.command)) ? null
				: writes.of(this.route, this.command);
	}

	private boolean isPlannedFor(ActiveLayout current) {
		if (current != this.active) {
			try {
				Replies.orThrow(current.refusal());
				planFor(current);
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
	boolean tryShortcut(ActiveLayout current, AsyncCall.Caller caller, Runnable answered) {
		this.seeksShortcut = false;
		AsyncRead read = isPlannedFor(current) ? AsyncRead.prepare(this.reads, current, parts()) : null;
		if (read == null) {
			return false;
		}
		this.onShortcut = true;
		this.calls = read.calls();
		read.enqueue(caller, keepAndRun(answered));
		return true;
	}

	/** Makes a read whose shortcut has failed as good as unsent. */
	void leaveShortcut() {
		this.onShortcut = false;
		this.calls = List.of();
	}

	/**
	 * Queues a call for each part, and runs a task when all have been answered. Returns
	 * false if some step needs a thread to wait.
	 */
	boolean tryEnqueue(ActiveLayout current, boolean tagsMoved, SentScripts scripts, AsyncCall.Caller caller,
			Runnable answered) {
		List<AsyncCall> prepared = isPlannedFor(current) ? prepare(tagsMoved, scripts) : List.of();
		this.calls = prepared;
		ReplyCollector gathering = new ReplyCollector(prepared.size(), keepAndRun(answered));
		for (int i = 0; i < prepared.size(); i++) {
			Consumer<@Nullable Object> part = gathering.part(i);
			prepared.get(i).enqueue(caller, (replies) -> part.accept(replies[0]));
		}
		return !prepared.isEmpty();
	}

	private List<AsyncCall> prepare(boolean tagsMoved, SentScripts scripts) {
		if (this.script != null && this.plan == Plan.Procedure.BUILT_KEYS) {
			String owner = this.active.layout().owner(this.keys.get(0).getArray());
			AsyncCall call = (tagsMoved && !this.active.layout().isLost(owner))
					? scripts.prepare(this.active.session(owner), this.script) : null;
			return (call != null) ? List.of(call) : List.of();
		}
		List<Plan.Send> parts = parts();
		List<AsyncCall> prepared = new ArrayList<>(parts.size());
		for (Plan.Send part : parts) {
			if (!this.runner.needsNoPull(this.active, part)) {
				return List.of();
			}
			ShardSession session = this.active.session(part.shard());
			AsyncCall call = (this.script != null) ? scripts.prepare(session, this.script)
					: session.prepare(List.of(part.command()));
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

	List<AsyncCall> calls() {
		return this.calls;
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
		// The caller cannot send a guard's text.
		return foundNoScript() && this.plan == Plan.Procedure.BUILT_KEYS;
	}

	boolean foundNoScript() {
		return this.script != null && Replies.isError(this.replies[0], "NOSCRIPT");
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
			// As with SentScripts, later commands on the key would overtake a second try.
			ScriptCall call = (this.plan instanceof Plan.Send) ? this.script : null;
			return run((call != null) ? call.withText() : this.command, check);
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
			return Replies.orFailure(action);
		}
		catch (Error ex) {
			// Thrown on, it would leave the caller and the command's keys waiting.
			return new RedisSystemException("This application failed during a command, which may have run: " + ex, ex);
		}
	}

}

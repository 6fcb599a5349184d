package io.github.shardedredis.internal.execution;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.CommandArguments;

import io.github.shardedredis.internal.cache.Miss;
import io.github.shardedredis.internal.dispatch.RouteLookup;
import io.github.shardedredis.internal.dispatch.Scatter;
import io.github.shardedredis.internal.keyspace.KeyspaceScan;
import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.migration.MovingKeys;
import io.github.shardedredis.internal.read.OwnWrites;
import io.github.shardedredis.internal.read.ReadPlanner;
import io.github.shardedredis.internal.read.ReadStep;
import io.github.shardedredis.internal.routing.Plan;
import io.github.shardedredis.internal.routing.Planner;
import io.github.shardedredis.internal.routing.Route;
import io.github.shardedredis.internal.script.UndeclaredKeys;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.transport.PlainReads;
import io.github.shardedredis.internal.transport.Replies;

/**
 * Runs commands on the shards that own their keys. A command that a change of layout
 * turned away unsent is planned again; nothing else is ever repeated.
 */
public final class CommandRunner {

	private final LayoutTracker tracker;

	private final RouteLookup routes;

	private final MovingKeys moving;

	private final Planner planner;

	private final Procedures procedures;

	private final CommandObserver observer;

	private final UndeclaredKeys undeclared;

	private final OwnWrites writes;

	private final ReadPlanner reads;

	private final Function<Planner, CommandTransaction> transactions;

	private final ReadPlanner.Sources sources;

	public CommandRunner(LayoutTracker tracker, RouteLookup routes, MovingKeys moving, Planner planner,
			Procedures procedures, CommandObserver observer, UndeclaredKeys undeclared, OwnWrites writes,
			ReadPlanner reads, Function<Planner, CommandTransaction> transactions) {
		this.tracker = tracker;
		this.routes = routes;
		this.moving = moving;
		this.planner = planner;
		this.procedures = procedures;
		this.observer = observer;
		this.undeclared = undeclared;
		this.writes = writes;
		this.reads = reads;
		this.transactions = transactions;
		this.sources = ReadPlanner.Sources.ANY;
	}

	private CommandRunner(CommandRunner whole, Planner planner) {
		this.tracker = whole.tracker;
		this.routes = whole.routes;
		this.moving = whole.moving;
		this.planner = planner;
		this.observer = whole.observer;
		this.procedures = whole.procedures;
		this.writes = whole.writes;
		this.undeclared = whole.undeclared;
		this.reads = whole.reads;
		this.transactions = whole.transactions;
		this.sources = ReadPlanner.Sources.PRIMARIES;
	}

	/** Returns a runner that sends to one shard only. */
	public CommandRunner confinedTo(String shard) {
		return new CommandRunner(this, this.planner.confinedTo(shard));
	}

	/** Returns a runner whose reads all go to a primary, as those under a watch must. */
	public CommandRunner uncached() {
		return (this.sources == ReadPlanner.Sources.ANY) ? new CommandRunner(this, this.planner) : this;
	}

	public CommandTransaction newTransaction() {
		return this.transactions.apply(this.planner);
	}

	public WrittenShards newWrittenShards() {
		return new WrittenShards(this.tracker, this.writes);
	}

	/** Runs {@code WAIT} or {@code WAITAOF} for the writes of one connection. */
	public @Nullable Object await(CommandArguments command, WrittenShards written) {
		return this.procedures.await(command, this.planner, written);
	}

	public KeyspaceScan newScan(List<Object> options) {
		return this.procedures.newScan(this.planner, options);
	}

	/** Runs one command and returns its reply, throwing an error reply. */
	public @Nullable Object execute(CommandArguments command) {
		Route route = this.routes.find(command);
		if (this.writes.isOutside(route, command)) {
			return execute(route, command, ReadPlanner.Sources.PRIMARIES);
		}
		Object reply = (this.sources == ReadPlanner.Sources.ANY) ? this.reads.hit(command) : Miss.INSTANCE;
		if (reply == Miss.INSTANCE) {
			reply = this.writes.during(route, command, this.planner.shard(),
					() -> execute(route, command, this.sources));
		}
		else {

			this.observer.answeredFromMemory(route, command);
		}
		return this.reads.needsSecondLook(command, reply) ? execute(route, command, ReadPlanner.Sources.PRIMARIES)
				: reply;
	}

	private @Nullable Object execute(Route route, CommandArguments command, ReadPlanner.Sources sources) {
		Object outcome = this.tracker.run((active) -> {
			Plan plan = plan(active, route, command);
			if (plan instanceof Plan.Send send) {
				Object reply = (sources == ReadPlanner.Sources.PRIMARIES && send.movingKeys().isEmpty()) ? Miss.INSTANCE
						: ReadStep.follow(this.reads.begin(active, send, sources));
				if (reply != Miss.INSTANCE) {
					return Replies.orThrow(reply);
				}
				return needsNoPull(active, send) ? active.session(send.shard()).call(send.command())
						: Replies.orThrow(run(active, List.of(plan), null)[0]);
			}
			// A procedure follows the layout by itself, so that no step of it runs twice.
			return (plan instanceof Plan.Procedure) ? plan
					: Replies.orThrow(run(active, List.of(plan), forReads(List.of(command), sources))[0]);
		});
		return (outcome instanceof Plan.Procedure procedure)
				? this.procedures.run(procedure, this.planner, route, command) : outcome;
	}

	public Plan plan(ActiveLayout active, Route route, CommandArguments command) {
		Plan plan = this.observer.plan(active, this.planner, route, command);
		return (plan instanceof Plan.Send send) ? this.undeclared.adjust(active.layout(), this.planner, route, send)
				: plan;
	}

	public boolean needsNoPull(ActiveLayout active, Plan.Send send) {
		return this.moving.havePulled(active, send.movingKeys());
	}

	/** Returns null unless commands may take shortcuts, which keep no order. */
	private ReadPlanner.@Nullable Sources forReads(List<CommandArguments> commands, ReadPlanner.Sources sources) {
		return (commands.stream().anyMatch(this.reads::mayServe) && PlainReads.areAll(commands)) ? sources : null;
	}

	/**
	 * Runs commands on all their shards at once, in order for each key. An exception
	 * stands in for the reply of each that failed.
	 */
	List<@Nullable Object> execute(List<CommandArguments> commands) {
		ReadPlanner.Sources sources = (this.sources == ReadPlanner.Sources.ANY) ? ReadPlanner.Sources.SERVERS
				: this.sources;
		return this.writes.duringEach(commands, this.planner.shard(),
				() -> executeAll(commands, forReads(commands, sources)));
	}

	private List<@Nullable Object> executeAll(List<CommandArguments> commands, ReadPlanner.@Nullable Sources sources) {
		this.tracker.deferredStart().run();
		List<@Nullable Object> replies = new ArrayList<>(commands.size());
		while (replies.size() < commands.size()) {
			ActiveLayout active = this.tracker.current();
			List<Plan> plans = new ArrayList<>(commands.size() - replies.size());
			for (int i = replies.size(); i < commands.size(); i++) {
				Plan plan = planOrFailure(active, commands.get(i));
				if (plan instanceof Plan.Procedure) {
					break;
				}
				plans.add(plan);
			}
			Collections.addAll(replies, run(active, plans, sources));
			if (replies.size() < commands.size()) {
				CommandArguments alone = commands.get(replies.size());
				replies.add(Replies
					.orFailure(() -> execute(this.routes.find(alone), alone, ReadPlanner.Sources.PRIMARIES)));
			}
		}
		return replies;
	}

	private Plan planOrFailure(ActiveLayout active, CommandArguments command) {
		try {
			Replies.orThrow(active.refusal());
			return plan(active, this.routes.find(command), command);
		}
		catch (RuntimeException ex) {
			return new Plan.Split(List.of(), (none) -> ex);
		}
	}

	private @Nullable Object[] run(ActiveLayout active, List<Plan> plans, ReadPlanner.@Nullable Sources sources) {
		List<Plan.Send> sends = new ArrayList<>(plans.size());
		for (Plan plan : plans) {
			if (plan instanceof Plan.Split split) {
				sends.addAll(split.parts());
			}
			else {
				sends.add((Plan.Send) plan);
			}
		}
		@Nullable Object[] parts = (sources != null) ? read(active, sends, sources) : send(active, sends);
		@Nullable Object[] replies = new Object[plans.size()];
		int next = 0;
		for (int i = 0; i < replies.length; i++) {
			if (plans.get(i) instanceof Plan.Split split) {
				@Nullable Object[] own = Arrays.copyOfRange(parts, next, next + split.parts().size());
				replies[i] = Replies.orFailure(() -> split.merge().apply(own));
				next += own.length;
			}
			else {
				replies[i] = parts[next++];
			}
		}
		return replies;
	}

	/** Takes the shortcuts that there are, and sends the parts that miss as they are. */
	private @Nullable Object[] read(ActiveLayout active, List<Plan.Send> sends, ReadPlanner.Sources sources) {
		@Nullable Object[] replies = new Object[sends.size()];
		Arrays.setAll(replies, (i) -> this.reads.beginOrAsk(active, sends.get(i), sources));
		ReadStep.followAll(replies);
		int[] missed = IntStream.range(0, replies.length).filter((i) -> replies[i] == Miss.INSTANCE).toArray();
		@Nullable Object[] sent = send(active, Arrays.stream(missed).mapToObj(sends::get).collect(Collectors.toList()));
		for (int i = 0; i < missed.length; i++) {
			replies[missed[i]] = sent[i];
		}
		return replies;
	}

	private @Nullable Object[] send(ActiveLayout active, List<Plan.Send> sends) {
		StuckKeys stuck = active.layout().isResharding() ? new StuckKeys(active, this.moving, this.reads, sends) : null;
		@Nullable Object[] replies;
		try {
			replies = (stuck != null) ? stuck.send() : Scatter.send(active, sends);
		}
		catch (RuntimeException ex) {
			replies = Replies.allFailed(sends, ex);
		}
		if (this.tracker.current() != active) {
			runUnsent(sends, replies);
		}
		if (stuck != null) {
			stuck.count(replies);
		}
		return replies;
	}

	/** A shard's commands are turned away together, so those on one key stay in order. */
	private void runUnsent(List<Plan.Send> sends, @Nullable Object[] replies) {
		int[] unsent = IntStream.range(0, replies.length)
			.filter((i) -> replies[i] instanceof StaleRouteException)
			.toArray();
		List<@Nullable Object> second = executeAll(
				Arrays.stream(unsent).mapToObj((i) -> sends.get(i).command()).toList(), null);
		for (int i = 0; i < unsent.length; i++) {
			replies[unsent[i]] = second.get(i);
		}
	}

}

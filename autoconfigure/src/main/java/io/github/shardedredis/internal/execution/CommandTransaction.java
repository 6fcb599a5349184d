package io.github.shardedredis.internal.execution;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

import org.jspecify.annotations.Nullable;
import org.springframework.dao.InvalidDataAccessApiUsageException;
import redis.clients.jedis.CommandArguments;
import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.cache.WrittenKeys;
import io.github.shardedredis.internal.crossshard.Rename;
import io.github.shardedredis.internal.crossshard.Transfers;
import io.github.shardedredis.internal.dispatch.RouteLookup;
import io.github.shardedredis.internal.dispatch.Targets;
import io.github.shardedredis.internal.keyspace.Keyspace;
import io.github.shardedredis.internal.keyspace.ServerReplies;
import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.migration.Intent;
import io.github.shardedredis.internal.migration.MovingKeys;
import io.github.shardedredis.internal.read.OwnWrites;
import io.github.shardedredis.internal.routing.KeyFinder;
import io.github.shardedredis.internal.routing.Planner;
import io.github.shardedredis.internal.routing.Route;
import io.github.shardedredis.internal.routing.RouteTable;
import io.github.shardedredis.internal.routing.RoutingErrors;
import io.github.shardedredis.internal.script.Rehearsal;
import io.github.shardedredis.internal.script.UndeclaredKeys;
import io.github.shardedredis.internal.session.Lease;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;

/**
 * A transaction on the shard of its first key. Nothing but {@code WATCH} is sent before
 * {@code EXEC}, so one that is refused or discarded leaves no trace.
 * <p>
 * Spring's collections rename themselves in a transaction that watches their key and
 * holds only the {@code RENAME}. Such a one may cross shards, as a {@link Rename}.
 */
public final class CommandTransaction implements AutoCloseable {

	private final LayoutTracker tracker;

	private final RouteLookup routes;

	private final Planner planner;

	private final MovingKeys moving;

	private final UndeclaredKeys undeclared;

	private final Transfers transfers;

	private final ReservedKeys reserved;

	private final Rehearsal rehearsal;

	private final OwnWrites writes;

	private final List<CommandArguments> queued = new ArrayList<>();

	private final List<Consumer<@Nullable Object>> receivers = new ArrayList<>();

	private final List<byte[]> keys = new ArrayList<>();

	/** The target of a lone, watched {@code RENAME}, which is not among the keys. */
	private byte @Nullable [] newName;

	private final List<WrittenKeys> watched = new ArrayList<>();

	private @Nullable Lease watching;

	private boolean watchBroken;

	private boolean queueing;

	/** Whether it holds a command that names no key, and so needs a single shard. */
	private boolean keyless;

	private @Nullable RuntimeException refusal;

	public CommandTransaction(LayoutTracker tracker, RouteLookup routes, Planner planner, MovingKeys moving,
			UndeclaredKeys undeclared, Transfers transfers, ReservedKeys reserved, Rehearsal rehearsal,
			OwnWrites writes) {
		this.tracker = tracker;
		this.routes = routes;
		this.planner = planner;
		this.moving = moving;
		this.undeclared = undeclared;
		this.transfers = transfers;
		this.reserved = reserved;
		this.rehearsal = rehearsal;
		this.writes = writes;
	}

	public boolean isQueueing() {
		return this.queueing;
	}

	public boolean isEmpty() {
		return this.queued.isEmpty();
	}

	public List<CommandArguments> commands() {
		return this.queued;
	}

	public void multi() {
		this.queueing = true;
	}

	public void watch(byte[]... watched) {
		CommandArguments command = new CommandArguments(Protocol.Command.WATCH).addObjects((Object[]) watched);
		orSpoil(command, () -> this.tracker.run((active) -> {
			List<byte[]> added = this.planner.keys(active.layout(),
					Route.of(Route.Kind.SAME_SHARD, KeyFinder.from(1, 1, 0)), command);
			requireTogether(active, added);
			ShardSession owner = this.moving.readyOwner(active, added, Intent.of(command));
			// Any client of this instance may read them next, in order to write them.
			WrittenKeys toBeWritten = this.writes.of(added);
			this.writes.begin(toBeWritten);
			this.watched.add(toBeWritten);
			if (this.watching == null) {
				this.watching = owner.lease();
			}
			if (owner.hasLent(this.watching)) {
				this.watching.call(command);
			}
			else {
				this.watchBroken = true;
			}
			return this.keys.addAll(added);
		}));
	}

	public void add(CommandArguments command, Consumer<@Nullable Object> receiver) {
		orSpoil(command, () -> {
			ActiveLayout active = this.tracker.serving();
			List<byte[]> added = keysOf(active, command);
			if (this.newName != null) {
				join(active, List.of(this.newName));
				this.newName = null;
			}
			if (this.watching != null && this.queued.isEmpty() && command.size() == 3
					&& Commands.is(command, 0, "RENAME")) {
				this.newName = added.get(1);
				added = added.subList(0, 1);
			}
			join(active, added);
			this.queued.add(command);
			this.receivers.add(receiver);
		});
	}

	private void join(ActiveLayout active, List<byte[]> added) {
		requireTogether(active, added);
		if (!added.isEmpty()) {
			active.owner(added.get(0)).client().requireAvailable();
		}
		this.keys.addAll(added);
	}

	/** A caller may catch the failure, and must still not commit the rest. */
	private void orSpoil(CommandArguments command, Runnable step) {
		try {
			step.run();
		}
		catch (RuntimeException ex) {
			this.refusal = ex;
			if (ex instanceof InvalidDataAccessApiUsageException) {
				CommandObserver.refused(this.tracker.current(), command);
			}
			throw ex;
		}
	}

	private List<byte[]> keysOf(ActiveLayout active, CommandArguments command) {
		Route route = this.routes.find(command);
		return switch (route.kind()) {
			case CHANNEL, ANY_SHARD -> List.of();
			case KEY_CURSOR, WRITTEN_SHARDS -> throw outsider(command, "It cannot be part of a transaction");
			case EVERY_SHARD, NAMED_SHARD -> {
				if (Commands.is(command, 0, "SCAN")) {
					throw outsider(command, "It cannot be part of a transaction");
				}
				if (!this.planner.seesOneShard(active.layout())) {
					throw outsider(command, "It cannot be part of a transaction, which runs on one shard");
				}
				this.keyless = true;
				yield List.of();
			}
			default -> {
				List<byte[]> found = this.planner.keys(active.layout(), route, command);
				if (found.isEmpty()) {
					this.planner.only(active.layout(), command);
					this.keyless = true;
				}
				yield found;
			}
		};
	}

	private static RuntimeException outsider(CommandArguments command, String reason) {
		return RoutingErrors.refused(RouteTable.name(command), reason + ". Send it outside of one");
	}

	private void requireTogether(ActiveLayout active, List<byte[]> added) {
		for (byte[] key : added) {
			this.planner.requireTogether(active.layout(), "A transaction",
					(this.keys.isEmpty() ? added : this.keys).get(0), key);
		}
	}

	/** Throws if {@link #exec()} is already known to fail. */
	public void verify() {
		requireUnspoiled();
		this.tracker.run(this::owner).client().requireAvailable();
	}

	private void requireUnspoiled() {
		if (this.refusal != null) {
			throw new InvalidDataAccessApiUsageException(
					"The transaction was discarded, and nothing of it has run, because of an earlier failure: "
							+ this.refusal.getMessage(),
					this.refusal);
		}
	}

	/** Hands over each reply, or returns false if a watched key changed, or may have. */
	public boolean exec() {
		requireUnspoiled();
		Object outcome = (isEmpty() && this.watching == null) ? List.of()
				: this.writes.during(this.queued, () -> this.tracker.run(this::commit));
		List<@Nullable Object> replies = Replies.list(outcome);
		for (int i = 0; i < replies.size(); i++) {
			this.receivers.get(i).accept(replies.get(i));
		}
		return outcome != null;
	}

	private @Nullable Object commit(ActiveLayout active) {
		if (this.watching != null && (this.watchBroken || this.watching.isRetired())) {
			return null;
		}
		ShardSession owner = owner(active);
		this.rehearsal.observeTransaction(active.layout(), this.keys, this.keyless && this.planner.shard() == null);
		Targets server = new Targets(active, this.planner.shard());
		List<CommandArguments> commands = Commands
			.transaction(this.queued.stream().map((command) -> prepare(server, command)).toList());
		if (this.watching == null) {
			return asOutside(server, Replies.ofTransaction(owner.execute(commands)));
		}
		if (!owner.hasLent(this.watching)) {
			return null;
		}
		if (this.newName != null) {
			if (active.owner(this.newName) != owner) {
				Object reply = this.transfers.rename(this.queued.get(0)).attempt(this.watching);
				return (reply != null) ? List.of(reply) : null;
			}
			this.moving.pull(active, List.of(this.newName), Intent.of(this.queued.get(0)));
		}
		return asOutside(server, Replies.ofTransaction(this.watching.execute(commands)));
	}

	private CommandArguments prepare(Targets server, CommandArguments command) {
		Route route = this.routes.find(command);
		if (route.kind() != Route.Kind.EVERY_SHARD) {
			return this.undeclared.prepare(server.active(), this.planner, route, command);
		}
		this.undeclared.observe(server, command);
		return new Keyspace(server, this.reserved).inOneStep(command);
	}

	/**
	 * Gives replies about the whole server the form that they have outside a transaction.
	 */
	private @Nullable Object asOutside(Targets server, @Nullable Object outcome) {
		List<@Nullable Object> replies = Replies.list(outcome);
		for (int i = 0; this.keyless && i < replies.size(); i++) {
			CommandArguments command = this.queued.get(i);
			if (Commands.is(command, 0, "KEYS") && replies.get(i) instanceof List<?> found) {
				replies.set(i, new Keyspace(server, this.reserved).withoutOwnKeys(found));
			}
			else if (Commands.is(command, 0, "INFO") && replies.get(i) instanceof byte[] text) {
				replies.set(i, new ServerReplies(server, command).info(List.of(text)));
			}
		}
		return outcome;
	}

	/** The layout may have changed since the commands were queued. */
	private ShardSession owner(ActiveLayout active) {
		Map<ByteBuffer, Intent> intents = new HashMap<>();
		for (CommandArguments command : this.queued) {
			List<byte[]> named = keysOf(active, command);
			Intent.addTo(intents, command, active.layout().isResharding() ? named : List.of());
		}
		requireTogether(active, this.keys);
		// A large key moves even to be deleted, since all must happen on one server.
		return this.keys.isEmpty() ? homeOfKeyless(active)
				: this.moving.readyOwner(active, this.keys,
						(key) -> (intents.getOrDefault(ByteBuffer.wrap(key), Intent.FIND) == Intent.FIND) ? Intent.FIND
								: Intent.WRITE);
	}

	/**
	 * A message keeps its place among those of its channel only on that channel's shard.
	 */
	private ShardSession homeOfKeyless(ActiveLayout active) {
		return this.queued.stream()
			.filter((command) -> this.planner.shard() == null && command.size() > 1
					&& Commands.is(command, 0, "PUBLISH"))
			.map((publish) -> active.owner(publish.get(1).getRaw()))
			.findFirst()
			.orElseGet(new Targets(active, this.planner.shard())::any);
	}

	@Override
	public void close() {
		this.watched.forEach((keys) -> this.writes.end(keys, null));
		this.watched.clear();
		if (this.watching != null) {
			this.watching.close();
		}
	}

}

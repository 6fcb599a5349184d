package io.github.shardedredis.internal.preflight;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;

import org.springframework.dao.DataAccessException;
import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.layout.Layout;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.NodeList;
import io.github.shardedredis.internal.layout.RingSpec;
import io.github.shardedredis.internal.reshard.Auditor;
import io.github.shardedredis.internal.reshard.Check;
import io.github.shardedredis.internal.reshard.Room;
import io.github.shardedredis.internal.reshard.ShardTasks;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transfer.ValueCopier;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.internal.transport.ServerConnection;
import io.github.shardedredis.reshard.AuditReport;
import io.github.shardedredis.reshard.Obstacle;
import io.github.shardedredis.reshard.ReshardOptions;
import io.github.shardedredis.reshard.ReshardPlan;
import io.github.shardedredis.reshard.ReshardPlan.Move;
import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.shard.ShardState;

/**
 * Finds what would make a reshard unsafe, or stall it, while nothing has changed yet.
 */
public final class Preflight {

	/** A shard that is down is probed several times in this. */
	private static final long PROBE_NANOS = TimeUnit.SECONDS.toNanos(1);

	private static final long POLL_MILLIS = 10;

	/** Calls all that the scripts of a move do. */
	private static final String SAMPLE_DUMP = """
			redis.call('DEL', KEYS[1])
			redis.call('PTTL', KEYS[1])
			redis.call('MEMORY', 'USAGE', KEYS[1])
			redis.call('EXISTS', KEYS[1])
			redis.call('SET', KEYS[1], '', 'PX', 1000)
			local dump = redis.call('DUMP', KEYS[1])
			redis.call('RENAME', KEYS[1], KEYS[1])
			redis.call('UNLINK', KEYS[1])
			redis.call('HINCRBY', KEYS[1], 'f', 0)
			redis.call('DEL', KEYS[1])
			return dump""";

	private final NodeList nodes;

	private final ShardTasks tasks;

	private final Layout layout;

	private final LayoutRecord record;

	private final HashRing target;

	private final ReshardOptions options;

	private final List<String> joining;

	private final Findings findings;

	private final ConnectedClients clients;

	private final JoiningShards newcomers;

	private final Map<String, Server> servers = new ConcurrentSkipListMap<>();

	private final Map<List<String>, Move> moves = new ConcurrentHashMap<>();

	private final ModuleState modules = new ModuleState();

	private final Largest largest;

	private final Check check;

	private boolean misplaced;

	public Preflight(NodeList nodes, ShardTasks tasks, Layout layout, Check check, ReshardOptions options) {
		this.nodes = nodes;
		this.tasks = tasks;
		this.layout = layout;
		this.record = layout.requiredRecord();
		this.check = check;
		this.target = check.target();
		this.options = options;
		this.largest = new Largest(this.target);
		this.joining = RingSpec.owners(this.target)
			.stream()
			.filter((name) -> !this.record.live().contains(name))
			.toList();
		this.findings = new Findings(options);
		this.clients = new ConnectedClients(this.record, this.target, nodes.clientName(), this.joining, this.findings);
		this.newcomers = new JoiningShards(nodes, tasks, this.record, this.joining);
	}

	/**
	 * Changes no key of the application's.
	 * @param weighAll whether to weigh the keys that stay too, which no obstacle needs
	 */
	public ReshardPlan plan(boolean weighAll) {
		List<String> involved = this.record.shardsOnTheWayTo(this.target);
		this.joining.stream()
			.filter(this.record.members().keySet()::contains)
			.forEach((name) -> this.findings.refuse("Shard '" + name
					+ "' is recorded as lost. Remove its node, or name it in sharded.redis.lost to replace it."));
		this.tasks.forEach(involved, (name) -> attempt(name,
				(connection) -> this.servers.put(name, inspect(this.nodes.client(name), connection))));
		checkDistinct();
		if (this.servers.size() < involved.size()) {
			return new ReshardPlan(List.of(), this.findings.obstacles(), false);
		}
		Map<String, byte[]> samples = this.record.live()
			.stream()
			.collect(Collectors.toMap(Function.identity(), (name) -> server(name).sampleDump()));
		UnmovableKeys unmovable = new UnmovableKeys(this.tasks, this.record);
		this.tasks.forEach(RingSpec.owners(this.target),
				(name) -> attempt(name, (connection) -> unmovable.meet(name, connection, samples)));
		checkPlacement(new Auditor(this.tasks, this.layout).audit(involved, false,
				(shard, connection, keys) -> weigh(shard, connection, keys, unmovable, weighAll)));
		unmovable.obstacles().forEach(this.findings::refuse);
		PartedCommands parted = checkUse();
		boolean fits = checkRoom();
		checkSafety();
		checkFunctions();
		this.largest.warnings((name) -> server(name).maxMemory()).forEach(this.findings::warn);
		return new ReshardPlan(
				this.moves.values().stream().sorted(Comparator.comparing(Move::from).thenComparing(Move::to)).toList(),
				this.findings.obstacles(), fits, this.largest.keys(), this.largest.tags(),
				parted.withWarnings(this.findings.warnings()));
	}

	/** Looks at what the application has created and run by now. */
	private PartedCommands checkUse() {
		PartedCommands parted = new PartedCommands(this.target, this.tasks.reserved());
		this.tasks.forEach(this.record.live(), (name) -> attempt(name, (connection) -> {
			this.modules.leave(name, connection);
			parted.collect(connection);
		}));
		this.modules.obstacles().forEach((text) -> this.findings.object(Obstacle.MODULE_STATE, text));
		parted.obstacles().forEach((text) -> this.findings.object(Obstacle.PARTED_COMMANDS, text));
		return parted;
	}

	private void weigh(String from, ServerConnection connection, List<byte[]> page, UnmovableKeys unmovable,
			boolean all) {
		this.check.requireWanted();
		Map<String, List<byte[]>> byOwner = new HashMap<>();
		for (byte[] key : page) {
			String to = this.target.shardFor(key).name();
			if (all || !to.equals(from)) {
				byOwner.computeIfAbsent(to, (absent) -> new ArrayList<>()).add(key);
			}
		}
		byOwner.forEach((to, keys) -> {
			long[] sizes = ValueCopier.sizes(connection, keys);
			for (int i = 0; all && i < sizes.length; i++) {
				this.largest.add(to, keys.get(i), sizes[i]);
			}
			if (!to.equals(from)) {
				unmovable.check(connection, from, to, keys, sizes);
				this.modules.check(connection, from, to, keys);
				this.moves.merge(List.of(from, to), new Move(from, to, keys.size(), Arrays.stream(sizes).sum()),
						(one, other) -> new Move(from, to, one.keys() + other.keys(), one.bytes() + other.bytes()));
			}
		});
	}

	private void attempt(String shard, Consumer<ServerConnection> task) {
		try {
			this.tasks.run(this.record, shard, task);
		}
		catch (StaleRouteException ex) {
			throw ex;
		}
		catch (DataAccessException ex) {
			this.findings.refuse(String.valueOf(ex.getMessage()));
		}
	}

	private Server inspect(ShardClient client, ServerConnection connection) {
		tryCommands(connection);
		awaitBreaker(client);
		this.clients.check(client, connection);
		this.modules.meet(client.name(), connection, this.tasks.reserved().scratch(0));
		Map<String, String> info = Replies.info(connection.call(Commands.of(Protocol.Command.INFO)));
		long limit = Long.parseLong(info.getOrDefault("maxmemory", "0"));
		Safekeeping safekeeping = Safekeeping.of(client.node(), connection, info);
		safekeeping.warning().ifPresent(this.findings::warn);
		return new Server(
				info.getOrDefault("run_id", client.node().location()) + "/"
						+ client.node().clientConfig().getDatabase(),
				(limit > 0) ? limit : Long.MAX_VALUE, Room.free(info), safekeeping, JoiningShards.countLibraries(info),
				Replies.bytes(connection.call(Commands.eval(SAMPLE_DUMP, List.of(this.tasks.reserved().scratch(0))))));
	}

	/**
	 * A server that has just returned answers the checks before a probe has closed its
	 * breaker, which the later steps go through.
	 */
	private static void awaitBreaker(ShardClient client) {
		Waits.until(() -> client.state() != ShardState.DOWN, client.timeoutNanos() + PROBE_NANOS, POLL_MILLIS);
		client.requireAvailable();
	}

	/**
	 * Sends each command of a reshard to no effect, since a denial that shows only later
	 * leaves keys unavailable.
	 */
	private void tryCommands(ServerConnection connection) {
		byte[] scratch = this.tasks.reserved().staging();
		Arrays
			.stream(connection.execute(List.of(Commands.of(Protocol.Command.CLIENT, "KILL", "ID", Long.MAX_VALUE),
					Commands.of(Protocol.Command.SCAN, 0, "COUNT", 1),
					Commands.of(Protocol.Command.HGETALL, this.tasks.reserved().progress()),
					Commands.of(Protocol.Command.HSCAN, scratch, 0), Commands.of(Protocol.Command.HLEN, scratch),
					Commands.of(Protocol.Command.HDEL, scratch, ""), Commands.of(Protocol.Command.TIME),
					Commands.of(Protocol.Command.WATCH, scratch), Commands.of(Protocol.Command.UNWATCH),
					Commands.of(Protocol.Command.MULTI), Commands.of(Protocol.Command.EXEC))))
			.forEach(Replies::orThrow);
	}

	private void checkDistinct() {
		Map<String, String> namesByIdentity = new HashMap<>();
		this.servers.forEach((name, server) -> {
			String twin = namesByIdentity.put(server.identity(), name);
			if (twin != null) {
				this.findings.refuse("The nodes '" + twin + "' and '" + name
						+ "' lead to the same server and database. Correct an address.");
			}
		});
	}

	private void checkPlacement(AuditReport audit) {
		this.misplaced = audit.misplaced() > 0;
		for (AuditReport.ShardAudit shard : audit.shards()) {
			if (shard.misplaced() > 0 && this.joining.contains(shard.shard())) {
				this.findings.refuse("Node " + this.nodes.client(shard.shard()).node() + " is to join, but holds "
						+ shard.misplaced() + " keys, such as " + shard.examples()
						+ ". Check its address, or empty it yourself.");
			}
			else if (shard.misplaced() > 0 && !this.options.deleteMisplaced()) {
				this.findings.refuse("Shard '" + shard.shard() + "' holds " + shard.misplaced()
						+ " keys that it does not own, such as " + shard.examples()
						+ ", and a reshard could bring them back into view. Look at the audit, and then have them deleted.");
			}
		}
	}

	private boolean checkRoom() {
		boolean fits = true;
		for (String name : RingSpec.owners(this.target)) {
			long bytes = this.moves.values()
				.stream()
				.filter((move) -> move.to().equals(name))
				.mapToLong(Move::bytes)
				.sum();
			long room = server(name).room();
			fits &= bytes <= room;
			if (bytes > room) {
				this.findings.object(Obstacle.NO_ROOM,
						"Shard '" + name + "' would receive " + bytes + " bytes, and has room for " + room
								+ ". Raise its maxmemory or its RAM, or give it a lower weight.");
			}
		}
		return fits;
	}

	private void checkSafety() {
		for (Move move : this.moves.values()) {
			server(move.to()).safekeeping()
				.obstaclesToKeysOf(server(move.from()).safekeeping())
				.forEach((text) -> this.findings.object(Obstacle.LESS_SAFE, text));
		}
	}

	private void checkFunctions() {
		String first = this.record.live().get(0);
		if (server(first).libraries() > 0 && !this.joining.isEmpty()) {
			// Only to see that the user may read them.
			attempt(first, JoiningShards::libraries);
			this.joining.stream()
				.filter((name) -> server(name).libraries() < 0)
				.forEach((name) -> this.findings.refuse("Shard '" + first + "' has functions, which '" + name
						+ "' does not support. Give it Redis 7 or later."));
		}
	}

	/**
	 * Does what must precede the announcement, or throws the obstacles. Deleting comes
	 * last, since it cannot be undone, but before the confirmation that makes it safe.
	 * @return how many keys have to move
	 */
	public long prepare(List<byte[]> scripts) {
		long keys = plan(false).keys();
		this.findings.requireNoObstacle();
		this.check.requireWanted();
		this.newcomers.equip(scripts);
		if (this.misplaced) {
			this.check.requireWanted();
			new Auditor(this.tasks, this.layout).audit(this.record.live(), true,
					(shard, connection, page) -> this.check.requireWanted());
		}
		return keys;
	}

	/**
	 * Looks again at the clients and at what they have created and run, just before the
	 * fence. The scan and a snapshot can each take minutes, in which they have gone on.
	 */
	public void catchUp(List<byte[]> scripts) {
		this.tasks.forEach(this.record.shardsOnTheWayTo(this.target),
				(name) -> attempt(name, (connection) -> this.clients.check(this.nodes.client(name), connection)));
		checkUse();
		this.findings.requireNoObstacle();
		this.newcomers.equip(scripts);
	}

	private Server server(String name) {
		return Objects.requireNonNull(this.servers.get(name));
	}

	/** A server that knows no functions has -1 libraries. */
	@SuppressWarnings("ArrayRecordComponent")
	private record Server(String identity, long maxMemory, long room, Safekeeping safekeeping, int libraries,
			byte[] sampleDump) {
	}

}

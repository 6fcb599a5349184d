package io.github.shardedredis.internal.discovery;

import java.time.Duration;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CancellationException;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import redis.clients.jedis.Protocol;

import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.NodeList;
import io.github.shardedredis.internal.layout.RecordCopy;
import io.github.shardedredis.internal.layout.RecordStore;
import io.github.shardedredis.internal.layout.Refusals;
import io.github.shardedredis.internal.ledger.Confirmation;
import io.github.shardedredis.internal.ledger.Ledger;
import io.github.shardedredis.internal.ledger.Settlement;
import io.github.shardedredis.internal.session.Lease;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.Handshake;
import io.github.shardedredis.internal.shard.ScanPage;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transfer.KeyMover;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Incarnation;
import io.github.shardedredis.internal.transport.ServerConnection;
import io.github.shardedredis.ring.HashRing;

/**
 * Carries out {@code sharded.redis.recover}: brings every key of servers that nobody
 * serves to its owner, whose own copy wins. Unlike a reshard, it need not know by which
 * ring the keys lie. Any number of instances can repeat it.
 */
public final class Recovery {

	private static final Log logger = LogFactory.getLog(Recovery.class);

	private static final int PAGE_SIZE = 1000;

	/** How long a start waits for a server that cannot confirm. */
	private static final Duration CONFIRMATION_LIMIT = Duration.ofSeconds(30);

	private final NodeList nodes;

	private final RecordStore store;

	private final ServerQueries queries;

	private final RecordGuard guard;

	private final Backups backups;

	private final Witnesses witnesses;

	private final Workers workers;

	Recovery(NodeList nodes, RecordStore store, ServerQueries queries, RecordGuard guard, Backups backups,
			Witnesses witnesses, Workers workers) {
		this.nodes = nodes;
		this.store = store;
		this.queries = queries;
		this.guard = guard;
		this.backups = backups;
		this.witnesses = witnesses;
		this.workers = workers;
	}

	/** Names the configured layout and servers, so that it covers no other node list. */
	String firstStartToken() {
		return "nodes@" + LayoutRecord.digest(this.nodes.ring().fingerprint() + this.nodes.clients()
			.stream()
			.map((client) -> client.name() + " " + this.nodes.address(client.name()))
			.sorted()
			.toList());
	}

	/** Throws if a move has left its progress behind, and no recovery is allowed. */
	boolean precedesFirstStart() {
		boolean allowed = firstStartToken().equals(this.nodes.options().recover());
		byte[] progress = this.store.keys().progress();
		if (!allowed && this.queries
			.query(ServerQueries.ALL, (client, connection) -> RecordStore.holdsProgress(connection, progress))
			.containsValue(true)) {
			throw Refusals.unfinishedMove("Keys were being moved between these servers, "
					+ "and every copy of the layout record has been lost since.", firstStartToken());
		}
		return allowed;
	}

	/** Returns the part of a survey whose servers have gone back to an earlier ring. */
	Map<String, Optional<RecordCopy>> findBackups(Map<String, Optional<RecordCopy>> survey, LayoutRecord record) {
		Map<String, Optional<RecordCopy>> older = new TreeMap<>(survey);
		older.values().removeIf((copy) -> copy.isPresent() && copy.get().record().equals(record));
		Map<String, Boolean> verdicts = this.queries.query((client) -> older.containsKey(client.name()),
				(client, connection) -> this.backups.isOutdated(client, connection,
						Objects.requireNonNull(older.get(client.name())).orElse(null), record));
		older.keySet().removeIf((name) -> !verdicts.getOrDefault(name, false));
		return older;
	}

	List<String> findDoubted(LayoutRecord record) {
		return this.witnesses.doubted(record);
	}

	/** Makes servers that nobody vouches for count as current, and returns the record. */
	LayoutRecord ofDoubted(LayoutRecord record) {
		List<String> doubted = findDoubted(record);
		LayoutRecord next = record.leaping();
		if (this.queries
			.query((client) -> doubted.contains(client.name()),
					(client, connection) -> this.store.write(client, connection, next))
			.isEmpty()) {
			return record;
		}
		logger.warn("Serving " + doubted + " as they are, and giving up what may have moved to other nodes. "
				+ "Remove sharded.redis.recover, or it does so again after the next restore of that backup.");
		return next;
	}

	/** Sorts the keys of all servers by a ring that is about to be recorded. */
	void beforeFirstStart(LayoutRecord forming) {
		byte[] progress = this.store.keys().progress();
		// If this start dies, one without the token must not take the rest for strays.
		this.queries.query(ServerQueries.ALL, (client, connection) -> RecordStore.markProgress(connection, progress));
		// The claims shut out other lists, and show two nodes that lead to one database.
		this.guard.confirm(forming.live(), forming);
		moveKeys(this.nodes.clients(), forming, (client) -> this.guard.handshake(client, forming));
		this.queries.query(ServerQueries.ALL,
				(client, connection) -> connection.call(Commands.of(Protocol.Command.DEL, progress)));
	}

	/** Sorts the keys of outdated servers, lets those rejoin, and returns the record. */
	LayoutRecord ofBackups(Map<String, Optional<RecordCopy>> backups, LayoutRecord record) {
		List<ShardClient> sources = backups.keySet().stream().map(this.nodes::client).toList();
		// One that has no record stays refused by this mark, until a record replaces it.
		sources.forEach((client) -> client.callOnce(this.queries.bystander(client),
				(connection) -> RecordStore.markProgress(connection, this.store.keys().layout())));
		moveKeys(sources, record,
				(client) -> this.guard.tolerating((found) -> found.equals(backups.get(client.name())), client, record));
		Set<String> refused = backups.keySet();
		if (refused.containsAll(record.live())) {
			// No other shard could take the next record.
			rejoin(backups, record);
			refused = Set.of();
		}
		// A new epoch spends the token and aborts the moves of a slower instance, which
		// the new fence keeps from taking back keys that a reshard brings here.
		LayoutRecord next = record.renewed();
		this.guard.advance(record, next, refused);
		rejoin(backups, next);
		return next;
	}

	private void rejoin(Map<String, Optional<RecordCopy>> backups, LayoutRecord record) {
		backups.forEach((name, copy) -> {
			ShardClient client = this.nodes.client(name);
			try (ServerConnection connection = client.connect(this.guard.tolerating(copy::equals, client, record))) {
				this.store.write(client, connection, record);
			}
		});
	}

	private void moveKeys(Collection<ShardClient> sources, LayoutRecord record,
			Function<ShardClient, Handshake> handshakes) {
		logger.warn("Moving the keys of " + sources.stream().map(ShardClient::name).toList()
				+ " to their owners. Remove sharded.redis.recover once they are served.");
		// A running reshard takes the keys on from where it expects them.
		HashRing ring = record.settled().build();
		Map<String, ShardSession> sessions = new HashMap<>();
		this.nodes.clients()
			.forEach((client) -> sessions.put(client.name(), new ShardSession(client, handshakes.apply(client))));
		Function<String, ShardSession> owners = (name) -> {
			if (!record.live().contains(name) || !sessions.containsKey(name)) {
				throw Refusals.lostOwner(name);
			}
			return sessions.get(name);
		};
		try {
			Map<String, ShardSession> involved = new HashMap<>(sessions);
			involved.keySet()
				.removeIf((name) -> !record.live().contains(name) && !sources.contains(this.nodes.client(name)));
			handOver(sources.stream().map((client) -> Objects.requireNonNull(sessions.get(client.name()))).toList(),
					involved, record.epoch(), (source, mover) -> moveKeys(source, mover, ring, owners));
		}
		finally {
			sessions.values().forEach(ShardSession::retire);
		}
	}

	/**
	 * Originals that were parked, by a reshard before the backup or by an earlier try,
	 * may be all that is left of their keys. A server that changes meanwhile fails this
	 * try.
	 */
	private void handOver(List<ShardSession> sources, Map<String, ShardSession> servers, long epoch,
			BiConsumer<ShardSession, KeyMover> moves) {
		Ledger reshard = Ledger.ofReshard(this.store.keys());
		Ledger own = Ledger.ofRecovery(this.store.keys());
		Map<String, Incarnation> incarnations = servers.values()
			.stream()
			.collect(Collectors.toMap(ShardSession::name, Incarnation::of));
		KeyMover mover = new KeyMover(this.store.keys(), own, epoch, incarnations, this.workers);
		this.workers.forEach(sources, (source) -> Stream.of(reshard, own)
			.forEach((ledger) -> new Settlement(ledger, servers, incarnations, 0).unpark(source)));
		this.workers.forEach(sources, (source) -> moves.accept(source, mover));
		this.workers.forEach(servers.values(),
				(server) -> confirm(server, Objects.requireNonNull(incarnations.get(server.name()))));
		sources.forEach(reshard::purge);
		servers.values().forEach(own::purge);
	}

	private static void confirm(ShardSession server, Incarnation incarnation) {
		Confirmation confirmation = new Confirmation(server, incarnation, true);
		while (!confirmation.await(server, CONFIRMATION_LIMIT.toNanos())) {
			requireRunning();
			if (confirmation.obstacle() != null) {
				throw Refusals.unconfirmed(server.client(), confirmation.obstacle());
			}
		}
	}

	private void moveKeys(ShardSession source, KeyMover mover, HashRing ring, Function<String, ShardSession> owners) {
		// On one connection, since a cursor means nothing to a server that has restarted.
		try (Lease scan = source.lease()) {
			ScanPage page = ScanPage.BEFORE_FIRST;
			while (!page.last()) {
				requireRunning();
				page = page.readNext(scan, List.of("COUNT", PAGE_SIZE), this.store.keys());
				Map<String, List<byte[]>> byOwner = page.keys()
					.stream()
					.collect(Collectors.groupingBy((key) -> ring.shardFor(key).name()));
				byOwner.remove(source.name());
				byOwner.forEach((owner, keys) -> mover.move(source, owners.apply(owner), keys,
						(single) -> single.run(Recovery::requireRunning)));
			}
		}
	}

	private static void requireRunning() {
		if (Thread.currentThread().isInterrupted()) {
			throw new CancellationException("The application is stopping");
		}
	}

}

package io.github.shardedredis.internal.discovery;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.util.Assert;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.NodeList;
import io.github.shardedredis.internal.layout.RecordCopy;
import io.github.shardedredis.internal.layout.RecordStore;
import io.github.shardedredis.internal.layout.Refusals;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.Handshake;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.transport.ServerConnection;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.topology.LayoutException;
import io.github.shardedredis.topology.Phase;

/**
 * The handshake that lets no connection carry a command unless its server holds the very
 * record by which the command was routed.
 */
public final class RecordGuard {

	private static final Log logger = LogFactory.getLog(RecordGuard.class);

	/** Many connections can find one record missing, and eviction can take it often. */
	private static final long WARNING_NANOS = TimeUnit.MINUTES.toNanos(1);

	private final NodeList nodes;

	private final RecordStore store;

	private final ServerQueries queries;

	private final Backups backups;

	private final MissingRecord missingRecord;

	private final LastContact contact;

	private final Witnesses witnesses;

	private final Consumer<LayoutRecord> adopter;

	/** The places in which this instance has seen its nodes' servers hold the record. */
	private final Set<String> seen = ConcurrentHashMap.newKeySet();

	private final Map<String, Long> warnedAt = new ConcurrentHashMap<>();

	RecordGuard(NodeList nodes, RecordStore store, ServerQueries queries, LastContact contact, Backups backups,
			Witnesses witnesses, Consumer<LayoutRecord> adopter) {
		this.nodes = nodes;
		this.store = store;
		this.queries = queries;
		this.backups = backups;
		this.missingRecord = new MissingRecord(store, queries);
		this.contact = contact;
		this.witnesses = witnesses;
		this.adopter = adopter;
	}

	/**
	 * The handshake throws {@link StaleRouteException} after adopting a newer record, and
	 * {@link LayoutException} for a server that must not be used.
	 */
	public Handshake handshake(ShardClient client, LayoutRecord record) {
		return tolerating((found) -> false, client, record);
	}

	/** Also lets a server pass for as long as it holds a backup, and leaves it so. */
	Handshake tolerating(Predicate<Optional<RecordCopy>> isBackup, ShardClient client, LayoutRecord record) {
		return (connection) -> {
			RecordCopy copy = introduce(client, connection, record);
			if (!isBackup.test(Optional.ofNullable(copy))) {
				admit(client, connection, copy, record,
						() -> this.missingRecord.awaitRecord(client, connection, record));
			}
		};
	}

	/** Repeats the handshake for a session that this record has admitted. */
	public void readmit(ShardSession session, LayoutRecord record) {
		ShardClient client = session.client();
		BooleanSupplier inTouch = () -> session.probe(this.store.poll()) != null;
		client
			.connect((connection) -> admit(client, connection, introduce(client, connection, record), record, inTouch))
			.close();
	}

	/** The name comes first: a fence either sees this connection, or is seen by it. */
	private @Nullable RecordCopy introduce(ShardClient client, ServerConnection connection, LayoutRecord record) {
		this.store.name(client, connection, this.nodes.clientName().serving(record).format(client.node()));
		RecordStore.Announced found = this.store.readAnnounced(client, connection);
		if (found.holds(record)) {
			this.witnesses.judge(client, connection, found.notes(), record, () -> survey(client, record).keySet());
		}
		return found.copy();
	}

	private void admit(ShardClient client, ServerConnection connection, @Nullable RecordCopy found, LayoutRecord record,
			BooleanSupplier inTouch) {
		RecordCopy copy = found;
		if (copy != null) {
			requireFitting(client, copy, record);
		}
		LayoutRecord.Member member = record.members().get(client.name());
		if (member == null || member.lost()) {
			return;
		}
		this.contact.laterThan(record, client).ifPresent(this::turnTo);
		if (copy != null && this.backups.isOutdated(client, connection, copy, record)) {
			throw Refusals.backups(List.of(client), record);
		}
		String place = record.ringId() + " " + member.since() + " " + client.name();
		if (copy == null || !copy.countsIn(record)) {
			boolean expected = member.address().equals(this.nodes.address(client.name())) || this.seen.contains(place);
			// Any server that was ever listed under this name has such a copy, so
			// only the driver can tell which one joins.
			if (!expected && member.since() == record.epoch()
					&& this.missingRecord.awaitRecord(client, connection, record)) {
				admit(client, connection, this.store.read(client, connection).orElse(null), record, inTouch);
				return;
			}
			if (!expected || (copy != null && this.backups.holdsOldKeys(client, connection, copy))) {
				throw Refusals.strangeServer(client, copy, record, this.nodes.options());
			}
			if (record.phase() != Phase.FORMING) {
				this.missingRecord.requireEvidence(client, connection, record, survey(client, record), inTouch);
			}
			if (copy == null && this.backups.isOutdated(client, connection, null, record)) {
				throw Refusals.backups(List.of(client), record);
			}
			if (this.nodes.isOnlooker() && record.phase() == Phase.STABLE) {
				throw Refusals.noCopy(client, record);
			}
			if (copy != null && !copy.shard().equals(client.name())) {
				this.store.release(client, connection, copy);
			}
		}
		boolean restoring = copy == null && (member.since() < record.epoch() || this.seen.contains(place));
		if (copy == null || copy.record().epoch() < record.epoch()) {
			copy = restoring ? this.store.restore(client, connection, record)
					: this.store.write(client, connection, record);
		}
		requireCurrent(client, copy, record);
		if (!copy.equals(new RecordCopy(client.name(), record))) {
			throw copy.shard().equals(client.name()) ? Refusals.rivalRecord(client, record.epoch())
					: Refusals.otherShard(client, copy);
		}
		this.seen.add(place);
		if (restoring && record.phase() != Phase.FORMING) {
			warnOfRestoring(client);
		}
	}

	private void warnOfRestoring(ShardClient client) {
		long now = System.nanoTime();
		this.warnedAt.values().removeIf((last) -> now - last >= WARNING_NANOS);
		if (this.warnedAt.putIfAbsent(client.name(), now) == null) {
			logger.warn("Shard " + client.node() + " had lost its layout record, which is now restored. "
					+ "Its keys may be gone too: the server has restarted empty, was flushed, or evicts.");
		}
	}

	/**
	 * Leaves the record on a node that owns no keys, so that a list of such nodes alone
	 * is not taken for a first start. A server that holds keys and no record is left
	 * alone. Returns whether the server took it.
	 */
	public boolean mark(ShardClient client, LayoutRecord record) {
		try (ServerConnection connection = client.connect(this.queries.bystander(client))) {
			RecordCopy copy = this.store.read(client, connection).orElse(null);
			if (copy != null && this.backups.isOutdated(client, connection, copy, record)) {
				logger.warn(Refusals.backups(List.of(client), record).getMessage());
			}
			else if (copy != null || this.store.sample(client, connection).isEmpty()) {
				return this.store.write(client, connection, record).equals(new RecordCopy(client.name(), record));
			}
		}
		catch (LayoutException | JedisDataException ex) {
			// The checks before a reshard report whatever keeps it from joining.
			logger.debug("Cannot leave the record on " + client.node(), ex);
		}
		return false;
	}

	/**
	 * Throws if the copy is of another ring, newer, or that of another shard in force.
	 */
	void requireFitting(ShardClient client, RecordCopy copy, LayoutRecord record) {
		requireCurrent(client, copy, record);
		if (copy.countsIn(record) && !copy.shard().equals(client.name())) {
			throw Refusals.otherShard(client, copy);
		}
	}

	/** Throws if the copy is of another ring, or newer. */
	private void requireCurrent(ShardClient client, RecordCopy copy, LayoutRecord record) {
		if (!copy.record().ringId().equals(record.ringId())) {
			throw Refusals.otherRing(client, copy, record, this.store.keys());
		}
		if (copy.record().epoch() > record.epoch()) {
			turnTo(copy.record());
		}
	}

	private void turnTo(LayoutRecord later) {
		this.adopter.accept(later);
		throw new StaleRouteException();
	}

	/** Reads every copy within reach, and throws if one is newer than the record. */
	private Map<String, Optional<RecordCopy>> survey(ShardClient client, LayoutRecord record) {
		Map<String, Optional<RecordCopy>> survey = this.queries
			.survey((other) -> other == client || other.state() != ShardState.DOWN);
		survey.forEach((name, copy) -> copy.filter((held) -> held.record().ringId().equals(record.ringId()))
			.ifPresent((held) -> requireCurrent(this.nodes.client(name), held, record)));
		return survey;
	}

	/**
	 * Makes the next record the current one.
	 * @throws StaleRouteException if another instance got there first with another
	 */
	public void advance(LayoutRecord current, LayoutRecord next) {
		advance(current, next, Set.of());
	}

	/** Leaves out servers that are refused as backups, and stay so. */
	void advance(LayoutRecord current, LayoutRecord next, Set<String> outdated) {
		List<String> staying = current.live()
			.stream()
			.filter((name) -> stays(name, next) && !outdated.contains(name))
			.toList();
		Assert.state(!staying.isEmpty(), "No shard is left that could hold the layout record");
		confirm(staying, current);
		// A cancel may do without a newcomer, and must be decided where its rival is.
		ShardClient arbiter = this.nodes.client(staying.stream()
			.filter((name) -> !current.newcomers().contains(name))
			.findFirst()
			.orElse(staying.get(0)));
		try (ServerConnection connection = arbiter.connect(handshake(arbiter, current))) {
			RecordCopy decided = this.store.write(arbiter, connection, next);
			if (!decided.record().equals(next)) {
				requireCurrent(arbiter, decided, current);
				throw Refusals.otherShard(arbiter, decided);
			}
		}
		// Best effort: each connection that finds an older record writes this one.
		this.queries.query(
				(client) -> client != arbiter && (staying.contains(client.name()) || joins(client.name(), next)),
				(client, connection) -> this.store.write(client, connection, next));
		this.adopter.accept(next);
	}

	/** In name order, so that of two first starts one claims all and the other none. */
	void confirm(List<String> names, LayoutRecord record) {
		names.stream().map(this.nodes::client).forEach((client) -> client.connect(handshake(client, record)).close());
	}

	private boolean joins(String name, LayoutRecord next) {
		return new LayoutRecord.Member(this.nodes.address(name), next.epoch(), false).equals(next.members().get(name));
	}

	/**
	 * Whether the next record leaves a shard's server as it is, or lets it go in peace.
	 */
	private static boolean stays(String name, LayoutRecord next) {
		LayoutRecord.Member member = next.members().get(name);
		return member == null || (!member.lost() && member.since() < next.epoch());
	}

}

package io.github.shardedredis.internal.discovery;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.exceptions.JedisException;

import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.NodeList;
import io.github.shardedredis.internal.layout.RecordCopy;
import io.github.shardedredis.internal.layout.RecordStore;
import io.github.shardedredis.internal.layout.Refusals;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.topology.LayoutException;
import io.github.shardedredis.topology.Phase;

/**
 * Finds the record that the configured servers hold, or writes the first one.
 */
public final class Discovery {

	private static final Log logger = LogFactory.getLog(Discovery.class);

	private static final int ATTEMPTS = 5;

	private final NodeList nodes;

	private final RecordStore store;

	private final ServerQueries queries;

	private final RecordGuard guard;

	private final LastContact contact;

	private final Recovery recovery;

	private final Set<String> checkedTokens = ConcurrentHashMap.newKeySet();

	Discovery(NodeList nodes, RecordStore store, ServerQueries queries, LastContact contact, RecordGuard guard,
			Recovery recovery) {
		this.nodes = nodes;
		this.store = store;
		this.queries = queries;
		this.guard = guard;

		this.contact = contact;
		this.recovery = recovery;
	}

	/**
	 * Returns a record that the configuration accounts for.
	 * @param known the record that this instance holds already, if any
	 * @throws ShardUnavailableException if too few shards answer to tell
	 * @throws LayoutException if configuration and servers disagree
	 */
	LayoutRecord discover(@Nullable LayoutRecord known) {
		AtomicReference<@Nullable LayoutException> misfit = new AtomicReference<>();
		// Another instance may be writing the record while this one reads it.
		for (int attempt = 1;; attempt++) {
			try {
				return attempt(known, misfit);
			}
			catch (StaleRouteException | LayoutException | JedisException ex) {
				if (attempt == ATTEMPTS || !Waits.pause(20)) {
					throw ex;
				}
			}
		}
	}

	private LayoutRecord attempt(@Nullable LayoutRecord known, AtomicReference<@Nullable LayoutException> misfit) {
		Map<String, Optional<RecordCopy>> survey = this.queries.survey(ServerQueries.ALL);
		this.contact.note(System.nanoTime());
		Map<String, RecordCopy> copies = copiesIn(survey);
		if (copies.isEmpty() && known != null) {
			// This is no first start, and the node list may be older than the keys.
			return known;
		}
		if (copies.isEmpty()) {
			requireAll(survey.keySet());
			requireMayForm();
			// Searching for settings that fit takes long, and is not worth repeating.
			Replies.orThrow(misfit.get());
			return form(LayoutRecord.forming(adopt(misfit), this.nodes::address));
		}
		LayoutRecord record = newest(copies.values());
		copies.forEach((name, copy) -> this.guard.requireFitting(this.nodes.client(name), copy, record));
		requireMember(record, survey.keySet(), copies);
		warnOfIdleTokens(record);
		Map<String, Optional<RecordCopy>> outdated = this.recovery.findBackups(survey, record);
		Map<String, LayoutRecord.Member> losses = losses(record, copies);
		losses.keySet().removeAll(outdated.keySet());
		List<String> missing = record.live()
			.stream()
			.filter((name) -> !this.nodes.has(name) && !losses.containsKey(name))
			.toList();
		if (!missing.isEmpty()) {
			throw Refusals.missingNodes(record, missing, this.nodes.options());
		}
		checkAddresses(record, losses.keySet(), survey.keySet(), copies);
		LayoutRecord next = losses.isEmpty() ? record : record.replacing(losses);
		if (!losses.isEmpty()) {
			this.guard.advance(record, next, outdated.keySet());
			logger.warn("The data of " + losses.keySet() + " is recorded as lost. "
					+ "Remove sharded.redis.lost from the configuration when convenient.");
		}
		if (next.phase() == Phase.FORMING) {
			requireMayForm();
			return form(next);
		}
		if (known == null && next.pins() != null) {
			MissingKeys.report(next, this.store.keys(), this.queries::askAll);
		}
		if (next.recoveryToken().equals(this.nodes.options().recover())) {
			return outdated.isEmpty() ? this.recovery.ofDoubted(next) : this.recovery.ofBackups(outdated, next);
		}
		if (outdated.isEmpty()) {
			return next;
		}
		LayoutException refusal = Refusals.backups(outdated.keySet().stream().map(this.nodes::client).toList(), next);
		if (known != null) {
			throw refusal;
		}
		// Their handshakes refuse them, and the other shards are served.
		logger.error(refusal.getMessage());
		return next;
	}

	private void requireMayForm() {
		if (this.nodes.isOnlooker()) {
			// This throws with a token if a reshard has lost its record.
			this.recovery.precedesFirstStart();
			throw Refusals.noRing();
		}
	}

	/** Leaves out the claims that a first start which has lost the race will withdraw. */
	static Map<String, RecordCopy> copiesIn(Map<String, Optional<RecordCopy>> survey) {
		Map<String, RecordCopy> copies = new TreeMap<>();
		survey.forEach((name, copy) -> copy.ifPresent((present) -> copies.put(name, present)));
		Set<String> formed = copies.values()
			.stream()
			.filter((copy) -> copy.record().phase() != Phase.FORMING)
			.map((copy) -> copy.record().ringId())
			.collect(Collectors.toSet());
		copies.values().removeIf((copy) -> !formed.isEmpty() && !formed.contains(copy.record().ringId()));
		return copies;
	}

	/** Returns the newest record of the ring that has the most members here. */
	static LayoutRecord newest(Collection<RecordCopy> copies) {
		Map<String, Long> votes = copies.stream()
			.filter(RecordCopy::isMember)
			.collect(Collectors.groupingBy((copy) -> copy.record().ringId(), Collectors.counting()));
		return copies.stream()
			.map(RecordCopy::record)
			.max(Comparator.comparing((LayoutRecord record) -> votes.getOrDefault(record.ringId(), 0L))
				.thenComparing(LayoutRecord::epoch))
			.orElseThrow();
	}

	/** Throws if the list leads only to servers that own no keys. */
	private void requireMember(LayoutRecord record, Set<String> reached, Map<String, RecordCopy> copies) {
		if (copies.values().stream().noneMatch(RecordCopy::isMember) && record.live()
			.stream()
			.filter(this.nodes::has)
			.allMatch((name) -> reached.contains(name) && hasMoved(record, name))) {
			throw Refusals.noMember(copies.keySet(), record, this.store.keys());
		}
	}

	private void warnOfIdleTokens(LayoutRecord record) {
		List<String> valid = record.members().keySet().stream().map(record::token).toList();
		for (String token : this.nodes.options().lost()) {
			if (this.checkedTokens.add(token) && !valid.contains(token)) {
				logger.warn("'" + token + "' in sharded.redis.lost matches no shard, and does nothing. "
						+ "Remove it if it has done its work. Otherwise copy it again from the refusal.");
			}
		}
	}

	private void checkAddresses(LayoutRecord record, Set<String> lost, Set<String> reached,
			Map<String, RecordCopy> copies) {
		for (String name : record.live()) {
			if (lost.contains(name) || !hasMoved(record, name)) {
				continue;
			}
			RecordCopy copy = copies.get(name);
			if (!reached.contains(name) && copies.size() < 2) {
				throw unreached(name, "Only one server answers with a layout record, which gives this shard another "
						+ "address, so it may be the record of another ring.");
			}
			if (reached.contains(name) && (copy == null || !copy.countsIn(record))) {
				throw Refusals.strangeServer(this.nodes.client(name), copy, record, this.nodes.options());
			}
		}
	}

	private boolean hasMoved(LayoutRecord record, String name) {
		return !record.member(name).address().equals(this.nodes.address(name));
	}

	/**
	 * Records the addresses at which servers are found now, so that an empty server can
	 * rejoin there, and no longer at the old one. What fails is left to a later start.
	 */
	void recordAddresses(LayoutRecord record) {
		Map<String, LayoutRecord.Member> moved = record.live()
			.stream()
			.filter((name) -> hasMoved(record, name))
			.collect(Collectors.toMap((name) -> name,
					(name) -> new LayoutRecord.Member(this.nodes.address(name), record.member(name).since(), false)));
		if (moved.isEmpty() || record.phase() != Phase.STABLE || this.nodes.anyDown(record.live())
				|| this.nodes.isOnlooker()) {
			return;
		}
		Failures.tryTo("record the new addresses of " + moved.keySet(),
				() -> this.guard.advance(record, record.replacing(moved)));
	}

	/**
	 * Whether the nodes outside a record have turned out to be another ring's, and no
	 * fewer than those inside. Either ring may then be the one that was meant.
	 */
	boolean isOutnumbered(LayoutRecord record) {
		return this.queries.survey((client) -> !record.live().contains(client.name()))
			.values()
			.stream()
			.flatMap(Optional::stream)
			.filter((copy) -> copy.isMember() && !copy.record().ringId().equals(record.ringId()))
			.count() >= record.live().size();
	}

	/** Returns what {@code sharded.redis.lost} would change in a record. */
	private Map<String, LayoutRecord.Member> losses(LayoutRecord record, Map<String, RecordCopy> copies) {
		Map<String, LayoutRecord.Member> losses = new TreeMap<>();
		record.members().forEach((name, member) -> {
			if (!this.nodes.options().lost().contains(record.token(name))) {
				return;
			}
			if (!this.nodes.has(name) && !member.lost()) {
				losses.put(name, new LayoutRecord.Member(member.address(), member.since(), true));
			}
			else if (this.nodes.has(name) && (member.lost() || hasMoved(record, name))
					&& canReplace(this.nodes.client(name), copies.get(name), record)) {
				losses.put(name, new LayoutRecord.Member(this.nodes.address(name), record.epoch() + 1, false));
			}
		});
		return losses;
	}

	/**
	 * A replacement must be empty, or carry the shard's record, as a backup does. Returns
	 * false while it does not answer.
	 */
	private boolean canReplace(ShardClient client, @Nullable RecordCopy copy, LayoutRecord record) {
		// Callers may have deleted a dropped shard's keys on their new owners meanwhile.
		boolean superseded = record.previous() != null && !record.live().contains(client.name());
		if (copy != null && copy.countsIn(record) && !superseded) {
			return true;
		}
		List<byte[]> keys = this.queries.query(client::equals, this.store::sample).get(client.name());
		if (keys != null && !keys.isEmpty()) {
			if (superseded) {
				throw Refusals.droppedServer(client);
			}
			throw (copy != null && copy.isMember() && copy.shard().equals(client.name()))
					? Refusals.strangeServer(client, copy, record, this.nodes.options())
					: Refusals.occupiedReplacement(client, keys.get(0));
		}
		return keys != null;
	}

	private HashRing adopt(AtomicReference<@Nullable LayoutException> misfit) {
		if (this.recovery.precedesFirstStart()) {
			return this.nodes.ring();
		}
		Map<String, List<byte[]>> samples = this.queries.query(ServerQueries.ALL, this.store::sample);
		requireAll(samples.keySet());
		try {
			return new KeySample(samples).choose(this.nodes.ring(), (name) -> this.nodes.client(name).node().location(),
					this.recovery.firstStartToken(), this.nodes.options().lost());
		}
		catch (LayoutException ex) {
			misfit.set(ex);
			throw ex;
		}
	}

	/** Withdraws its claims if it fails, or they would refuse a corrected node list. */
	private LayoutRecord form(LayoutRecord forming) {
		LayoutRecord stable = forming.stable(forming.members().keySet());
		boolean recovering = this.recovery.precedesFirstStart();
		try {
			if (recovering) {
				this.recovery.beforeFirstStart(forming);
			}
			this.guard.advance(forming, stable);
			return stable;
		}
		catch (LayoutException | ShardUnavailableException | JedisException ex) {
			this.queries.query(ServerQueries.ALL, (client, connection) -> this.store.release(client, connection,
					new RecordCopy(client.name(), forming)));
			throw ex;
		}
	}

	private void requireAll(Set<String> reached) {
		for (ShardClient client : this.nodes.clients()) {
			if (!reached.contains(client.name())) {
				throw unreached(client.name(),
						this.nodes.isOnlooker() ? "Check its address and credentials."
								: "No server that answers holds a layout record, and a first start must "
										+ "see every node once, since any of them may hold the record or data.");
			}
		}
	}

	private ShardUnavailableException unreached(String name, String why) {
		ShardClient client = this.nodes.client(name);
		return new ShardUnavailableException(
				"Nothing is served until shard " + client.node() + " answers ("
						+ Objects.requireNonNullElse(client.status().problem(), "no reply") + "). " + why,
				name, false, null);
	}

}

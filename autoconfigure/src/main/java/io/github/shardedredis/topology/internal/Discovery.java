package io.github.shardedredis.topology.internal;

import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

import org.apache.commons.logging.LogFactory;
import redis.clients.jedis.exceptions.JedisException;

import io.github.shardedredis.shard.ShardUnavailableException;
import io.github.shardedredis.shard.internal.ShardClient;
import io.github.shardedredis.shard.internal.StaleRouteException;
import io.github.shardedredis.topology.LayoutException;
import io.github.shardedredis.topology.Phase;

/**
 * Finds the record that the configured servers hold, or writes the first one.
 */
final class Discovery {

	private static final int ATTEMPTS = 5;

	private final Fleet fleet;

	private final Admission admission;

	Discovery(Fleet fleet, Admission admission) {
		this.fleet = fleet;
		this.admission = admission;
	}

	/**
	 * Returns a record that the configuration accounts for.
	 * @throws ShardUnavailableException if too few shards answer to tell
	 * @throws LayoutException if configuration and servers disagree
	 */
	LayoutRecord discover() {
		// Another instance may be writing the record while this one reads it.
		for (int attempt = 1;; attempt++) {
			try {
				return attempt();
			}
			catch (StaleRouteException | LayoutException | JedisException ex) {
				if (attempt == ATTEMPTS || !Workers.pause(20)) {
					throw ex;
				}
			}
		}
	}

	private LayoutRecord attempt() {
		Map<String, Optional<RecordCopy>> survey = this.fleet.survey(this.fleet.clients());
		Map<String, RecordCopy> copies = new TreeMap<>();
		survey.forEach((name, copy) -> copy.ifPresent((present) -> copies.put(name, present)));
		if (copies.isEmpty()) {
			return formFirst(survey.keySet());
		}
		LayoutRecord record = newest(copies.values());
		copies.forEach((name, copy) -> this.admission.requireFitting(this.fleet.client(name), copy, record));
		Map<String, LayoutRecord.Member> losses = losses(record);
		List<String> missing = record.live()
			.stream()
			.filter((name) -> !this.fleet.has(name) && !losses.containsKey(name))
			.toList();
		if (!missing.isEmpty()) {
			throw Refusals.missingNodes(record, missing);
		}
		checkAddresses(record.replacing(losses), survey, copies.size());
		if (losses.isEmpty()) {
			return (record.phase() == Phase.FORMING) ? form(record) : record;
		}
		LayoutRecord next = record.replacing(losses);
		this.admission.advance(record, next);
		LogFactory.getLog(Topology.class)
			.warn("The data of " + losses.keySet() + " is recorded as lost. "
					+ "Remove sharded.redis.lost from the configuration when convenient.");
		return (next.phase() == Phase.FORMING) ? form(next) : next;
	}

	/** Returns the newest record of the ring that most of the servers belong to. */
	private static LayoutRecord newest(Collection<RecordCopy> copies) {
		Map<String, Long> votes = copies.stream()
			.collect(Collectors.groupingBy((copy) -> copy.record().ringId(), Collectors.counting()));
		return copies.stream()
			.map(RecordCopy::record)
			.max(Comparator.comparing((LayoutRecord record) -> votes.getOrDefault(record.ringId(), 0L))
				.thenComparing(LayoutRecord::epoch))
			.orElseThrow();
	}

	private void checkAddresses(LayoutRecord record, Map<String, Optional<RecordCopy>> survey, int witnesses) {
		for (String name : record.live()) {
			LayoutRecord.Member member = Objects.requireNonNull(record.members().get(name));
			if (member.address().equals(this.fleet.address(name))) {
				continue;
			}
			Optional<RecordCopy> finding = survey.get(name);
			if (finding == null && witnesses < 2) {
				throw unreached(name, "Only one server answers with a layout record, which gives this shard another "
						+ "address, so it may be the record of another ring.");
			}
			if (finding != null && finding.filter(record::recognizes).isEmpty()) {
				throw Refusals.strangeServer(this.fleet.client(name), member);
			}
		}
	}

	/** Returns what {@code sharded.redis.lost} would change in a record. */
	private Map<String, LayoutRecord.Member> losses(LayoutRecord record) {
		Map<String, LayoutRecord.Member> losses = new TreeMap<>();
		record.members().forEach((name, member) -> {
			if (!this.fleet.options().lost().contains(member.token(name))) {
				return;
			}
			if (!this.fleet.has(name) && !member.lost()) {
				losses.put(name, new LayoutRecord.Member(member.address(), member.since(), true));
			}
			else if (this.fleet.has(name) && (member.lost() || !member.address().equals(this.fleet.address(name)))) {
				losses.put(name, new LayoutRecord.Member(this.fleet.address(name), record.epoch() + 1, false));
			}
		});
		return losses;
	}

	private LayoutRecord formFirst(Set<String> reached) {
		requireAll(reached);
		Map<String, List<byte[]>> samples = this.fleet.visit(this.fleet.clients(),
				(client, wire) -> Adoption.sample(client, wire, this.fleet.keys()));
		requireAll(samples.keySet());
		LayoutRecord record = LayoutRecord.forming(new Adoption(samples).choose(this.fleet.ring()),
				this.fleet::address);
		try {
			return form(record);
		}
		catch (LayoutException ex) {
			this.fleet.visit(this.fleet.clients(), (client, wire) -> {
				this.fleet.store().release(client, wire, new RecordCopy(client.name(), record));
				return true;
			});
			throw ex;
		}
	}

	private LayoutRecord form(LayoutRecord forming) {
		LayoutRecord stable = forming.stable(forming.members().keySet());
		this.admission.advance(forming, stable);
		return stable;
	}

	private void requireAll(Set<String> reached) {
		for (ShardClient client : this.fleet.clients()) {
			if (!reached.contains(client.name())) {
				throw unreached(client.name(), "No server that answers holds a layout record, and a first start must "
						+ "see every node once, since any of them may hold the record or data.");
			}
		}
	}

	private ShardUnavailableException unreached(String name, String why) {
		ShardClient client = this.fleet.client(name);
		return new ShardUnavailableException(
				"Nothing is served until shard " + client.node() + " answers ("
						+ Objects.requireNonNullElse(client.status().problem(), "no reply") + "). " + why,
				name, false, null);
	}

}

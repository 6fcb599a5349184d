package io.github.shardedredis.internal.replica;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.exceptions.JedisException;

import io.github.shardedredis.internal.layout.Layout;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.RecordStore;
import io.github.shardedredis.internal.sentinel.SentinelReplicas;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.threads.BackgroundTask;
import io.github.shardedredis.internal.threads.Demand;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ReplicaStatus;
import io.github.shardedredis.shard.ReplicaStatus.State;
import io.github.shardedredis.shard.ShardAddress;
import io.github.shardedredis.shard.ShardAddress.Server;
import io.github.shardedredis.shard.ShardNode;
import io.github.shardedredis.shard.ShardState;

/**
 * The replicas behind one session to a primary. A reshard or a failover brings a new
 * session, so nothing that was known of a replica before is trusted after.
 */
final class ReplicaSet {

	private static final Log logger = LogFactory.getLog(ReplicaSet.class);

	private static final Duration SENTINEL_INTERVAL = Duration.ofSeconds(5);

	private static final Duration MAX_IDLE_INTERVAL = Duration.ofMillis(666);

	private static final Duration IDLE_AFTER = Duration.ofSeconds(5);

	private final ShardSession primary;

	private final RoundTrip roundTrip = new RoundTrip();

	private final @Nullable RecordCheck check;

	private final long maxLagNanos;

	private final LongAdder reads;

	private final Workers workers;

	private final BackgroundTask probe;

	private final BackgroundTask discovery;

	/** Often enough for the replicas to stay within the lag, ready for the next read. */
	private final Duration idleInterval;

	private final Demand demand = new Demand(IDLE_AFTER);

	private volatile List<Server> addresses = List.of();

	private List<Server> kept = List.of();

	private volatile List<Replica> replicas = List.of();

	private volatile @Nullable Position latest;

	private volatile @Nullable String problem;

	private volatile boolean sentinelsFailed;

	ReplicaSet(ShardSession primary, Layout layout, RecordStore store, Duration maxLag, LongAdder reads,
			Workers workers) {
		LayoutRecord record = layout.record();
		this.primary = primary;

		this.check = (record != null) ? new RecordCheck(store, record, primary.name()) : null;
		this.reads = reads;
		this.maxLagNanos = maxLag.toNanos();
		this.idleInterval = Duration.ofNanos(Math.min(this.maxLagNanos / 3 * 2, MAX_IDLE_INTERVAL.toNanos()));
		this.workers = workers;
		this.probe = new BackgroundTask(workers, this::probePrimary);
		this.discovery = new BackgroundTask(workers, this::discover);
		this.demand.note();
	}

	/** Starts the checks that are due, and returns whether the list has changed. */
	boolean tick() {
		List<Replica> before = this.replicas;
		this.discovery.startIfDue(SENTINEL_INTERVAL);
		keepOnly(this.addresses);
		Duration interval = this.demand.isRecent() ? Duration.ZERO : this.idleInterval;
		// The shard's own probes find out when it is back.
		if (!this.replicas.isEmpty() && this.primary.client().state() != ShardState.DOWN) {
			this.probe.startIfDue(interval);
		}
		this.replicas.forEach((replica) -> replica.tick(interval, this.maxLagNanos, this.primary.client().meters()));
		return !this.replicas.equals(before);
	}

	private void discover() {
		ShardNode node = this.primary.client().node();
		try {
			this.addresses = (node.replicas().isEmpty() && node.address() instanceof ShardAddress.Sentinel group)
					? SentinelReplicas.find(group) : node.replicas();
			this.sentinelsFailed = false;
		}
		catch (JedisException ex) {
			if (!this.sentinelsFailed) {
				logger.warn("Shard " + node + " keeps the replicas that it knows: " + Failures.describe(ex));
			}
			this.sentinelsFailed = true;
		}
	}

	private void keepOnly(List<Server> wanted) {
		if (wanted.equals(this.kept)) {
			return;
		}
		Map<ShardAddress, Replica> unwanted = new HashMap<>();
		this.replicas.forEach((replica) -> unwanted.put(replica.address(), replica));
		this.replicas = wanted.stream()
			.distinct()
			.map((address) -> Objects.requireNonNullElseGet(unwanted.remove(address),
					() -> new Replica(this.primary.client().node(), address, () -> this.latest, this.check,
							this.workers)))
			.toList();
		unwanted.values().forEach(Replica::retire);
		this.kept = wanted;
	}

	void retire() {
		keepOnly(List.of());
	}

	/** The session vouches that the server held this layout's keys when it was asked. */
	private void probePrimary() {
		try {
			long askedAt = System.nanoTime();
			Map<String, String> info = Replies.info(this.primary.probe(Position.QUESTION));
			this.roundTrip.add(askedAt);
			if (Position.isPrimary(info)) {
				this.latest = Position.of(info, askedAt);
			}
			this.problem = Position.isPrimary(info) ? null : "The shard's own server is a replica";
		}
		catch (RuntimeException ex) {
			this.problem = "The primary does not tell its offset: " + Failures.describe(ex);
		}
	}

	/**
	 * Picks at random among those that serve, with the same chance for each.
	 * @param nearest whether only the nearest count, and the primary too, for which it
	 * returns null
	 */
	@Nullable ReplicaRead pick(boolean nearest) {
		this.demand.note();
		long limit = nearest ? RoundTrip.withSlack(shortestRoundTrip()) : Long.MAX_VALUE;
		ReplicaRead picked = null;
		int serving = (nearest && primaryRoundTrip() <= limit) ? 1 : 0;
		for (Replica replica : this.replicas) {
			Replica.Standing standing = replica.standing();
			if (replica.state(standing, this.maxLagNanos) == State.SERVING && replica.roundTrip().nanos() <= limit
					&& ThreadLocalRandom.current().nextInt(++serving) == 0) {
				picked = new ReplicaRead(replica, standing, this.check, this.reads);
			}
		}
		return picked;
	}

	private long shortestRoundTrip() {
		long shortest = Math.min(primaryRoundTrip(), Long.MAX_VALUE / 2);
		for (Replica replica : this.replicas) {
			if (replica.state(replica.standing(), this.maxLagNanos) == State.SERVING && replica.denial() == null) {
				shortest = Math.min(shortest, replica.roundTrip().nanos());
			}
		}
		return shortest;
	}

	private long primaryRoundTrip() {
		return (this.problem == null && this.primary.client().state() == ShardState.UP) ? this.roundTrip.nanos()
				: Long.MAX_VALUE;
	}

	List<ReplicaStatus> statuses() {
		return this.replicas.stream().map((replica) -> {
			Replica.Standing standing = replica.standing();
			State state = replica.state(standing, this.maxLagNanos);
			String denial = (state == State.SERVING) ? replica.denial() : null;
			String trouble = (state == State.DOWN) ? replica.problem() : this.problem;
			Position reached = standing.reached();
			return new ReplicaStatus(replica.address().toString(), (denial != null) ? State.DOWN : state,
					(reached != null) ? TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - reached.askedAt()) : null,
					(denial != null) ? denial : trouble);
		}).toList();
	}

}

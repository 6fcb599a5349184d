package io.github.shardedredis.internal.replica;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;

import org.jspecify.annotations.Nullable;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisAccessControlException;

import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.Handshake;
import io.github.shardedredis.internal.shard.Meters;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.threads.BackgroundTask;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Incarnation;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ReplicaStatus.State;
import io.github.shardedredis.shard.ShardAddress;
import io.github.shardedredis.shard.ShardAddress.Server;
import io.github.shardedredis.shard.ShardNode;
import io.github.shardedredis.shard.ShardOptions;
import io.github.shardedredis.shard.ShardState;

/**
 * One replica, with connections and a breaker of its own. Once it has reached a position
 * that its primary reported, it has every write from before the primary was asked. An
 * address may stand for several servers, so its session keeps to the first that it meets.
 */
final class Replica {

	private static final Duration RETRY_WHILE_DOWN = Duration.ofMillis(200);

	private static final Duration LOOK_UP_INTERVAL = Duration.ofSeconds(1);

	private final ShardClient client;

	private final @Nullable RecordCheck check;

	private final RoundTrip roundTrip = new RoundTrip();

	private final Supplier<@Nullable Position> primary;

	private final BackgroundTask probe;

	private final BackgroundTask lookUp;

	private volatile Standing standing;

	/** Why the last read was refused, if it was. */
	private volatile @Nullable String denial;

	private volatile @Nullable String problem;

	// The rest is guarded by this.

	/**
	 * Stays until it is reached, since a busy replica is never at the latest position.
	 */
	private @Nullable Position goal;

	private @Nullable Long unlinkedAt;

	private boolean retired;

	Replica(ShardNode shard, Server address, Supplier<@Nullable Position> primary, @Nullable RecordCheck check,
			Workers workers) {
		ShardOptions options = shard.options();
		this.client = new ShardClient(new ShardNode("replica " + address + " of " + shard.name(), address,
				shard.clientConfig(), new ShardOptions(options.autoPipelining(), true, options.maxActive(),
						options.maxBlocking(), options.maxWait()),
				List.of()), workers);
		this.probe = new BackgroundTask(workers, this::probe);
		this.lookUp = new BackgroundTask(workers, this::followAddress);
		this.standing = new Standing(openSession(), State.UNKNOWN, null, 0);
		this.check = check;
		this.primary = primary;
	}

	ShardAddress address() {
		return this.client.node().address();
	}

	RoundTrip roundTrip() {
		return this.roundTrip;
	}

	synchronized void retire() {
		this.retired = true;
		this.standing.session().retire();
	}

	Standing standing() {
		return this.standing;
	}

	void tick(Duration interval, long maxLagNanos, Meters ofPrimary) {
		this.client.meters().traceLike(ofPrimary);
		this.client.wakeOverdue();
		if (isAboutToCatchUp(maxLagNanos)) {
			this.probe.start();
		}
		else {
			this.probe.startIfDue((this.problem != null) ? RETRY_WHILE_DOWN : interval);
		}
		this.lookUp.startIfDue(LOOK_UP_INTERVAL);
	}

	/** Whether it is in service, and has yet to show the primary's latest position. */
	private boolean isAboutToCatchUp(long maxLagNanos) {
		Standing now = this.standing;
		return !Objects.equals(now.reached(), this.primary.get()) && state(now, maxLagNanos) == State.SERVING;
	}

	private void followAddress() {
		this.client.relocate();
		if (this.standing.session().isLeftBehind()) {
			this.client.close();
		}
	}

	/**
	 * What is known of one server says nothing of another, or of the same after a
	 * restart.
	 */
	private ShardSession openSession() {
		AtomicReference<@Nullable Incarnation> first = new AtomicReference<>();
		return new ShardSession(this.client, (connection) -> {
			String name = this.client.node().clientConfig().getClientName();
			if (name != null) {
				Handshake.naming(name).perform(connection);
			}
			Map<String, String> info = Replies.info(connection.call(Protocol.Command.INFO));
			// A full copy changes this id in the same process, and the probes follow it.
			info.remove("master_replid");
			Incarnation found = Incarnation.of(connection, info);
			if (!first.compareAndSet(null, found) && !found.isSameAs(first.get())) {
				throw new StaleRouteException();
			}
		});
	}

	private void probe() {
		ShardSession session = this.standing.session();
		try {
			long askedAt = System.nanoTime();
			Object info = session.probe(Position.QUESTION);
			this.roundTrip.add(askedAt);
			if (this.check != null && (this.problem != null || this.standing.reached() == null)) {
				// Throws if the ACL here lets nothing be read.
				session.probe(this.check.command());
			}
			observe(Replies.info(info), askedAt);
			this.client.up();
			this.problem = null;
		}
		catch (StaleRouteException ex) {
			beginAnew();
		}
		catch (RuntimeException ex) {
			this.problem = Failures.describe(ex);
		}
	}

	private synchronized void beginAnew() {
		if (!this.retired) {
			this.standing.session().retire();
			this.standing = new Standing(openSession(), State.UNKNOWN, null, this.standing.setbacks() + 1);
			this.goal = null;
			this.unlinkedAt = null;
		}
	}

	/** An ACL can allow all that a probe sends, and none of the application's reads. */
	void noteAnswer(@Nullable Object answer) {
		if (answer instanceof JedisAccessControlException refusal) {
			this.denial = Failures.describe(refusal);
		}
		else if (this.denial != null && !(answer instanceof RuntimeException)) {
			this.denial = null;
		}
	}

	@Nullable String denial() {
		return this.denial;
	}

	private synchronized void observe(Map<String, String> info, long askedAt) {
		Position seen = Position.of(info, askedAt);
		Position latest = this.primary.get();
		Position reached = this.standing.reached();
		int setbacks = this.standing.setbacks();
		if (reached != null && !seen.includes(reached)) {
			reached = null;
			setbacks++;
		}
		if (latest != null && seen.includes(latest)) {
			reached = latest;
			this.goal = null;
		}
		else if (this.goal != null && seen.includes(this.goal)) {
			reached = this.goal;
			this.goal = latest;
		}
		else if (this.goal == null || !this.goal.stream().equals(seen.stream())) {
			this.goal = latest;
		}
		this.standing = new Standing(this.standing.session(), judge(info, seen, latest), reached, setbacks);
	}

	private State judge(Map<String, String> info, Position seen, @Nullable Position latest) {
		if ("up".equals(info.get("master_link_status"))) {
			this.unlinkedAt = null;
		}
		else if (this.unlinkedAt == null) {
			this.unlinkedAt = System.nanoTime();
		}
		if (Position.isPrimary(info)) {
			return State.OTHER_PRIMARY;
		}
		if ("1".equals(info.get("master_sync_in_progress"))) {
			return State.LOADING;
		}
		if (latest == null) {
			return State.UNKNOWN;
		}
		// A primary that has not answered since may be dead, and its replicas serve on.
		if (this.unlinkedAt != null && latest.askedAt() - this.unlinkedAt > 0) {
			return State.UNLINKED;
		}
		return seen.stream().equals(latest.stream()) ? State.SERVING : State.OTHER_PRIMARY;
	}

	/** Returns the state that a standing of this replica amounts to now. */
	State state(Standing standing, long maxLagNanos) {
		if (this.problem != null || this.client.state() == ShardState.DOWN) {
			return State.DOWN;
		}
		Position reached = standing.reached();
		boolean recent = reached != null && System.nanoTime() - reached.askedAt() < maxLagNanos;
		return (standing.state() == State.SERVING && !recent) ? State.LAGGING : standing.state();
	}

	@Nullable String problem() {
		return this.problem;
	}

	/**
	 * What the last answer of a replica showed.
	 *
	 * @param session leads to that server alone
	 * @param reached the latest position of the primary that it is known to include
	 * @param setbacks how often it has lost writes that it was known to have
	 */
	record Standing(ShardSession session, State state, @Nullable Position reached, int setbacks) {
	}

}

package io.github.shardedredis.internal.health;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;

import org.apache.commons.logging.LogFactory;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;

import io.github.shardedredis.internal.discovery.Inquiry;
import io.github.shardedredis.internal.discovery.LastContact;
import io.github.shardedredis.internal.discovery.LayoutSearch;
import io.github.shardedredis.internal.discovery.RecordGuard;
import io.github.shardedredis.internal.discovery.ServerQueries;
import io.github.shardedredis.internal.layout.ActiveLayout;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.layout.NodeList;
import io.github.shardedredis.internal.layout.RecordStore;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.threads.BackgroundTask;
import io.github.shardedredis.internal.threads.Repetition;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.internal.transport.Commands;
import io.github.shardedredis.internal.transport.Failures;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.shard.ShardAddress;
import io.github.shardedredis.shard.ShardState;
import io.github.shardedredis.topology.LayoutException;
import io.github.shardedredis.topology.Phase;

/**
 * Checks the shards in the background: whether each answers, is still at its address, and
 * holds the record that this instance routes by. A shard that hangs holds up no other's
 * check.
 */
public final class ShardMonitor {

	/** One shard is asked for the record on each tick, in turn. */
	private static final Duration TICK = Duration.ofMillis(100);

	/** Callers are waiting for the next epoch. */
	private static final Duration FENCING_TICK = Duration.ofMillis(10);

	private static final long HEARTBEAT_NANOS = TimeUnit.SECONDS.toNanos(1);

	/** For a shard that is not up, and for one that Sentinel may move. */
	private static final long ALERT_HEARTBEAT_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

	private static final long REFUSED_RETRY_MILLIS = 3000;

	private final NodeList nodes;

	private final LayoutTracker tracker;

	private final LayoutSearch search;

	private final RecordGuard guard;

	private final LastContact contact;

	private final RecordStore store;

	private final ServerQueries queries;

	private final Workers workers;

	private final ShardCheckups checkups;

	private List<Watch> watches = List.of();

	private final BackgroundTask discovery;

	private int turn;

	public ShardMonitor(NodeList nodes, LayoutTracker tracker, LayoutSearch search, Inquiry inquiry, RecordStore store,
			ShardCheckups checkups, Workers workers) {
		this.nodes = nodes;
		this.tracker = tracker;
		this.search = search;
		this.guard = inquiry.guard();
		this.contact = inquiry.contact();
		this.store = store;
		this.queries = inquiry.queries();
		this.workers = workers;
		this.checkups = checkups;
		this.discovery = new BackgroundTask(workers,
				() -> Waits.pause(search.runInBackground() ? TICK.toMillis() : REFUSED_RETRY_MILLIS));
		followNodes();
	}

	private void followNodes() {
		Map<ShardClient, Watch> known = this.watches.stream()
			.collect(Collectors.toMap((watch) -> watch.client, Function.identity()));
		this.watches = this.nodes.clients()
			.stream()
			.map((client) -> known.computeIfAbsent(client, Watch::new))
			.toList();
	}

	/** Checks every shard, and goes on in the background. */
	public Repetition start() {
		this.workers.forEach(this.watches.stream().filter((watch) -> watch.client.state() != ShardState.DOWN).toList(),
				Watch::check);
		return this.workers.repeat(() -> (this.tracker.layout().phase() == Phase.FENCING) ? FENCING_TICK : TICK,
				this::tick);
	}

	private void tick() {
		this.nodes.openClients().forEach(ShardClient::wakeOverdue);
		this.nodes.closeDrainedClients();
		if (this.watches.size() != this.nodes.clients().size()
				|| !this.watches.stream().allMatch((watch) -> this.nodes.has(watch.client))) {
			followNodes();
		}
		long now = System.nanoTime();
		this.watches.stream().filter((watch) -> watch.isDue(now) || watch.isWaitedOn(now)).forEach(Watch::start);
		if (this.nodes.options().recorded()) {
			pollNext();
		}
		if (this.search.isNeeded()) {
			this.discovery.start();
		}
	}

	private void pollNext() {
		List<String> members = this.tracker.layout().live();
		for (int i = 0; i < this.watches.size(); i++) {
			this.turn = (this.turn + 1) % this.watches.size();
			Watch watch = this.watches.get(this.turn);
			if (watch.client.state() == ShardState.UP && members.contains(watch.client.name()) && watch.start()) {
				return;
			}
		}
	}

	private final class Watch {

		private final ShardClient client;

		private final BackgroundTask check = new BackgroundTask(ShardMonitor.this.workers, this::check);

		private final BackgroundTask checkup;

		/** Spread out, or each heartbeat would take a thread for every shard at once. */
		private volatile long lookedUpAt = System.nanoTime() - ThreadLocalRandom.current().nextLong(HEARTBEAT_NANOS);

		/**
		 * Keeps a server that does not take the record from being scanned on every probe.
		 */
		private volatile List<String> lastOffer = List.of();

		private volatile long checkedAt = System.nanoTime();

		Watch(ShardClient client) {
			this.client = client;
			this.checkup = new BackgroundTask(ShardMonitor.this.workers,
					() -> ShardMonitor.this.checkups.run(ShardMonitor.this.tracker.current().session(client.name())));
		}

		boolean isDue(long now) {
			boolean alert = this.client.state() != ShardState.UP
					|| this.client.node().address() instanceof ShardAddress.Sentinel;
			return now - this.lookedUpAt >= (alert ? ALERT_HEARTBEAT_NANOS : HEARTBEAT_NANOS);
		}

		/**
		 * By the time a caller times out, a probe has told whether the whole server is
		 * silent, or only holds that command back.
		 */
		boolean isWaitedOn(long now) {
			return now - this.checkedAt >= this.client.timeoutNanos() / 4 && this.client.status().queued() > 0;
		}

		boolean start() {
			return this.check.start();
		}

		void check() {
			this.checkedAt = System.nanoTime();
			try {
				followAddress();
				boolean wasDown = this.client.state() == ShardState.DOWN;
				probe(ShardMonitor.this.tracker.current());
				// A failure that callers have met meanwhile may be newer than this reply.
				if (wasDown || this.client.state() != ShardState.DOWN) {
					this.client.up();
					startCheckupIfDue();
				}
			}
			catch (LayoutException ex) {
				this.client.faulty(Failures.describe(ex));
				ShardMonitor.this.search.doubt();
			}
			catch (JedisDataException ex) {
				this.client.faulty(Failures.describe(ex));
			}
			catch (RuntimeException ex) {
				// A failure that says anything about the shard has set its state.
				LogFactory.getLog(ShardMonitor.class).trace("Cannot check shard " + this.client.node(), ex);
			}
		}

		private void startCheckupIfDue() {
			if (ShardMonitor.this.checkups.isDue(this.client)) {
				this.checkup.start();
			}
		}

		private void followAddress() {
			long now = System.nanoTime();
			if (isDue(now)) {
				this.lookedUpAt = now;
				this.client.relocate();
				this.client.followPrimary(ShardMonitor.this.queries.bystander(this.client));
				if (ShardMonitor.this.tracker.current().session(this.client.name()).isLeftBehind()) {
					ShardMonitor.this.tracker.reconnect(this.client);
				}
			}
		}

		private void probe(ActiveLayout active) {
			ShardSession session = active.session(this.client.name());
			if (!ShardMonitor.this.nodes.options().recorded()) {
				ping(session);
				return;
			}
			long askedAt = System.nanoTime();
			List<String> held = RecordStore.texts(session.probe(ShardMonitor.this.store.poll()));
			LayoutRecord record = active.layout().record();
			if (record == null || held.equals(RecordStore.replyToPoll(record, this.client.name()))) {
				this.lastOffer = List.of();
				if (active.layout().live().contains(this.client.name())) {
					ShardMonitor.this.contact.note(askedAt);
				}
			}
			else if (active.layout().live().contains(this.client.name())) {
				readmit(session, record);
			}
			else if (!record.members().containsKey(this.client.name()) && !ShardMonitor.this.nodes.isOnlooker()) {
				offer(record, held);
			}
		}

		/** Repeats the handshake with a server whose record is not the expected one. */
		private void readmit(ShardSession session, LayoutRecord record) {
			if (!record.equals(ShardMonitor.this.tracker.layout().record())) {
				throw new StaleRouteException();
			}
			try {
				ShardMonitor.this.guard.readmit(session, record);
			}
			catch (LayoutException ex) {
				ShardMonitor.this.tracker.reconnect(this.client);
				throw ex;
			}
		}

		private void ping(ShardSession session) {
			try {
				session.probe(Commands.of(Protocol.Command.PING));
			}
			catch (JedisDataException ex) {
				if (!Replies.isDiskError(ex)) {
					throw ex;
				}
			}
		}

		private void offer(LayoutRecord record, List<String> held) {
			List<String> offer = List.of(record.ringId(), Long.toString(record.epoch()), held.toString());
			if (!offer.equals(this.lastOffer)) {
				this.lastOffer = ShardMonitor.this.guard.mark(this.client, record) ? List.of() : offer;
			}
		}

	}

}

package io.github.shardedredis.internal;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadFactory;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Collectors;

import io.micrometer.observation.ObservationRegistry;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.connection.MessageListener;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.util.Assert;
import redis.clients.jedis.authentication.AuthXManager;

import io.github.shardedredis.connection.NearCacheOptions;
import io.github.shardedredis.connection.ReplicaReadOptions;
import io.github.shardedredis.internal.async.AsyncRunner;
import io.github.shardedredis.internal.async.Deliveries;
import io.github.shardedredis.internal.cache.NearCache;
import io.github.shardedredis.internal.crossshard.LedgerMonitor;
import io.github.shardedredis.internal.crossshard.ParkedValues;
import io.github.shardedredis.internal.crossshard.Transfers;
import io.github.shardedredis.internal.discovery.Confirmed;
import io.github.shardedredis.internal.discovery.Inquiry;
import io.github.shardedredis.internal.discovery.LayoutSearch;
import io.github.shardedredis.internal.discovery.NodeListEdit;
import io.github.shardedredis.internal.discovery.ServerQueries;
import io.github.shardedredis.internal.discovery.Tokens;
import io.github.shardedredis.internal.dispatch.RouteLookup;
import io.github.shardedredis.internal.execution.CommandObserver;
import io.github.shardedredis.internal.execution.CommandRunner;
import io.github.shardedredis.internal.execution.CommandTransaction;
import io.github.shardedredis.internal.execution.HotKeys;
import io.github.shardedredis.internal.execution.Procedures;
import io.github.shardedredis.internal.execution.ReplicationWait;
import io.github.shardedredis.internal.health.ShardCheckups;
import io.github.shardedredis.internal.health.ShardMonitor;
import io.github.shardedredis.internal.layout.LayoutRecord;
import io.github.shardedredis.internal.layout.LayoutTracker;
import io.github.shardedredis.internal.layout.NodeList;
import io.github.shardedredis.internal.layout.RecordStore;
import io.github.shardedredis.internal.migration.MovingKeys;
import io.github.shardedredis.internal.pubsub.ShardedSubscription;
import io.github.shardedredis.internal.read.OwnWrites;
import io.github.shardedredis.internal.read.ReadPlanner;
import io.github.shardedredis.internal.replica.ReplicaMonitor;
import io.github.shardedredis.internal.replica.ReplicaReads;
import io.github.shardedredis.internal.reshard.ShardTasks;
import io.github.shardedredis.internal.routing.Planner;
import io.github.shardedredis.internal.script.Rehearsal;
import io.github.shardedredis.internal.script.UndeclaredKeys;
import io.github.shardedredis.internal.shard.Handshake;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.threads.CallerThreads;
import io.github.shardedredis.internal.threads.Repetition;
import io.github.shardedredis.internal.threads.Waits;
import io.github.shardedredis.internal.threads.Workers;
import io.github.shardedredis.reshard.ReshardOptions;
import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.shard.ShardListener;
import io.github.shardedredis.shard.ShardNode;
import io.github.shardedredis.shard.ShardStatus;
import io.github.shardedredis.topology.LayoutOptions;

/**
 * Builds, starts and stops the parts behind one connection factory. Only the public
 * classes use it, to hand each part what it needs.
 */
public final class ShardedRuntime {

	private static volatile @Nullable Function<RedisConnectionFactory, ShardedRuntime> access;

	/** The shell tool's work is done by then, and only a silent server keeps a thread. */
	private static final Duration GUEST_CLOSING = Duration.ofMillis(150);

	private static final long CLOSING_POLL_MILLIS = 2;

	private final Workers workers = new Workers();

	private final CallerThreads callerThreads = new CallerThreads();

	private final NodeList nodes;

	private final ReservedKeys keys;

	private final RecordStore store;

	private final LayoutTracker tracker;

	private final Inquiry inquiry;

	private final LayoutSearch search;

	private final HotKeys hotKeys = new HotKeys();

	private final UndeclaredKeys undeclared;

	private final OwnWrites writes;

	private final ReadPlanner reads;

	private final CommandRunner runner;

	private final LedgerMonitor ledgers;

	private final List<Deliveries> deliveries = new CopyOnWriteArrayList<>();

	/** What has been started for this run of the factory. */
	private final List<Repetition> monitors = new ArrayList<>();

	private final ReplicaMonitor replicas;

	private volatile @Nullable ReplicaReadOptions replicaOptions;

	private final ShardCheckups checkups;

	private volatile @Nullable String reshardProblem;

	private volatile @Nullable String refreshProblem;

	private volatile @Nullable Duration guestPatience;

	/** The last edit, while the servers refuse it. */
	private volatile @Nullable NodeList refusedEdit;

	private volatile @Nullable Function<String, ShardListener> listeners;

	private volatile ObservationRegistry observations = ObservationRegistry.NOOP;

	public ShardedRuntime(HashRing ring, List<ShardNode> nodes, LayoutOptions options) {
		this.nodes = new NodeList(ring, nodes, options, this.workers);
		this.keys = new ReservedKeys(options.keyPrefix());
		this.store = new RecordStore(this.keys);
		this.tracker = new LayoutTracker(this.nodes, this.keys, this.workers, this::handshake);
		this.inquiry = Inquiry.of(this.nodes, this.store, this.workers, this.tracker::adopt);
		this.search = new LayoutSearch(this.nodes, this.tracker, this.store, this.inquiry.queries(),
				this.inquiry.discovery());
		this.replicas = new ReplicaMonitor(this.tracker, this.store, this.workers);
		this.checkups = new ShardCheckups(this.nodes, this.inquiry.queries(), this.keys);
		this.nodes.addFollower(this::instrument);
		BooleanSupplier strictTags = () -> this.nodes.options().strictTags();
		RouteLookup routes = new RouteLookup(this.tracker);
		MovingKeys moving = new MovingKeys(this.keys);
		Rehearsal rehearsal = new Rehearsal(this.tracker, this.keys, this.workers);
		Transfers transfers = new Transfers(this.tracker, moving, this.keys);
		this.undeclared = new UndeclaredKeys(moving, rehearsal, this.keys, strictTags);
		this.writes = new OwnWrites(this.tracker, routes, this.undeclared);
		this.reads = new ReadPlanner(this.tracker, this.writes, moving);
		Procedures procedures = new Procedures(this.tracker, moving, this.keys, this.workers, this.undeclared,
				transfers, new ReplicationWait(this.tracker, this.keys, this.workers));
		this.runner = new CommandRunner(this.tracker, routes, moving, new Planner(null, strictTags), procedures,
				new CommandObserver(rehearsal, this.hotKeys), this.undeclared, this.writes, this.reads,
				(planner) -> new CommandTransaction(this.tracker, routes, planner, moving, this.undeclared, transfers,
						this.keys, rehearsal, this.writes));
		this.ledgers = new LedgerMonitor(this.tracker, new ParkedValues(this.tracker, moving, this.keys), this.workers,
				transfers::hasRenamed);
	}

	private Handshake handshake(ShardClient client, @Nullable LayoutRecord record) {
		return (record != null) ? this.inquiry.guard().handshake(client, record)
				: this.inquiry.queries().bystander(client);
	}

	/**
	 * The factory calls this once, so that it needs no public method for its workings.
	 */
	public static void setAccess(Function<RedisConnectionFactory, ShardedRuntime> getter) {
		access = getter;
	}

	public static ShardedRuntime of(RedisConnectionFactory shardedFactory) {
		return Objects.requireNonNull(access).apply(shardedFactory);
	}

	/** The cache follows the layout, and so starts and stops with it. */
	public void setNearCache(NearCacheOptions options) {
		Assert.state(!this.tracker.isRunning() && nearCache() == null,
				"Set the near cache once, before the factory starts");
		this.writes.reportTo(new NearCache(options, this.tracker, this.writes.recent(), this::handshake, this.workers));
	}

	public void setReplicaReads(ReplicaReadOptions options) {
		Assert.state(!this.tracker.isRunning(), "Set replica reads before the factory starts");
		this.replicaOptions = options;
		this.writes.reportTo(new ReplicaReads(options, this.replicas, this.writes.recent()));
	}

	public ReplicaMonitor replicas() {
		return this.replicas;
	}

	/** Reaches no server until {@link #start}, or until a caller needs one. */
	public void startOnFirstUse() {
		this.tracker.deferredStart().set(this::open);
	}

	/** Starts whether or not the shards answer. Throws if they contradict the nodes. */
	public void start() {
		this.tracker.deferredStart().run();
		open();
	}

	/** A start by a first caller counts only once it has succeeded. */
	public boolean isRunning() {
		return !this.tracker.deferredStart().isPending() && this.tracker.isRunning();
	}

	private synchronized void open() {
		if (this.tracker.isRunning()) {
			return;
		}
		awaitFirstTokens();
		this.workers.start();
		this.callerThreads.start();
		try {
			this.tracker.start();
			findLayout();
			this.monitors.add(new ShardMonitor(this.nodes, this.tracker, this.search, this.inquiry, this.store,
					this.checkups, this.workers)
				.start());
			if (!this.nodes.isOnlooker()) {
				this.monitors.add(this.ledgers.start());
			}

			ReplicaReadOptions options = this.replicaOptions;
			if (options != null) {
				this.monitors.add(this.replicas.start(options.maxLag()));
			}
		}
		catch (RuntimeException ex) {
			close();
			throw ex;
		}
	}

	/** The shell tool starts even on a ring that is refused, to show it. */
	private void findLayout() {
		if (this.nodes.isOnlooker()) {
			Optional.ofNullable(this.guestPatience).ifPresent(this.inquiry.queries()::callRoll);
			if (this.search.isNeeded()) {
				this.search.runInBackground();
			}
		}
		else if (this.search.isNeeded()) {
			this.search.run();
		}
	}

	/**
	 * A manager that fails to start never recovers, so the application must not start.
	 */
	private void awaitFirstTokens() {
		this.nodes.clients()
			.stream()
			.map((client) -> client.node().clientConfig().getAuthXManager())
			.filter(Objects::nonNull)
			.forEach(AuthXManager::start);
	}

	/**
	 * Turns new callers away, gives those in flight their time, and closes everything.
	 */
	public void stop() {
		this.tracker.deferredStart().cancel();
		close();
	}

	private synchronized void close() {
		if (!this.tracker.isRunning()) {
			return;
		}
		this.tracker.stop();
		this.monitors.forEach(Repetition::cancel);
		this.monitors.clear();
		this.replicas.stop();
		this.workers.interrupt();
		this.callerThreads.stop();
		List<ShardClient> clients = this.nodes.openClients();
		long patience = this.nodes.isOnlooker() ? GUEST_CLOSING.toNanos()
				: 2 * clients.stream().mapToLong(ShardClient::timeoutNanos).max().orElse(0);
		Waits.until(() -> clients.stream().allMatch(ShardClient::isDrained), patience, CLOSING_POLL_MILLIS);
		Waits.until(() -> {
			clients.forEach(ShardClient::close);
			// The scheduler is no longer there to go past a blocked subscriber.
			this.deliveries.forEach((lanes) -> lanes.watch(patience / 2));
			return this.workers.isTerminated() && this.callerThreads.haveEnded();
		}, patience, CLOSING_POLL_MILLIS);
		clients.forEach(ShardClient::close);
	}

	/**
	 * Replaces the configuration of a running factory, or throws and changes nothing.
	 */
	public synchronized void edit(HashRing ring, List<ShardNode> nodes, LayoutOptions options) {
		Assert.state(this.tracker.isRunning(), "The ShardedRedisConnectionFactory is not running");
		NodeList edited = this.nodes.edited(ring, nodes, options);
		try {
			this.refusedEdit = edited;
			this.search.apply(new NodeListEdit(this.nodes, edited, this.store, this.workers));
			this.refusedEdit = null;
		}
		finally {
			edited.clientsNotIn(this.nodes).forEach(ShardClient::close);
		}
	}

	/** Returns the token that would get past a shard's trouble, if one would. */
	public @Nullable String token(ShardStatus shard) {
		return Tokens.of(shard, this.tracker.layout().record());
	}

	/**
	 * Acts on tokens. An edit that is refused counts, since it may name a replacement for
	 * a shard that would otherwise be dropped.
	 */
	public Confirmed confirm(Set<String> tokens, boolean dropListed) {
		NodeList edit = this.refusedEdit;
		NodeList list = (edit != null) ? this.nodes.edited(edit.ring(), edit.nodes(), edit.options()) : this.nodes;
		Confirmed confirmed;
		try {
			confirmed = new Tokens(list, this.store, this.workers, tokens, this.tracker::adopt).confirm(dropListed);
		}
		finally {
			list.clientsNotIn(this.nodes).forEach(ShardClient::close);
		}
		if (edit != null) {
			edit(edit.ring(), edit.nodes(), edit.options());
		}
		return confirmed;
	}

	/**
	 * Aims a reshard at the configured ring, less the shards that are recorded as lost.
	 */
	public ReshardOptions withoutLostShards() {
		return ReshardOptions.DEFAULTS.withWeights(this.nodes.nodes()
			.stream()
			.map(ShardNode::name)
			.filter(this.tracker.layout()::isLost)
			.collect(Collectors.toMap(Function.identity(), (name) -> 0)));
	}

	void setGuestPatience(Duration patience) {
		this.guestPatience = patience;
	}

	ServerQueries queries() {
		return this.inquiry.queries();
	}

	public void setListeners(Function<String, ShardListener> listeners) {
		this.listeners = listeners;
		instrument();
	}

	public void setObservations(ObservationRegistry observations) {
		this.observations = observations;
		instrument();
	}

	private void instrument() {
		Function<String, ShardListener> listeners = this.listeners;
		for (ShardClient client : this.nodes.clients()) {
			client.meters().setListener((listeners != null) ? listeners.apply(client.name()) : null);
			client.meters().setObservations(this.observations);
		}
	}

	/** Returns a subscription on one node, or on all. */
	public ShardedSubscription subscription(MessageListener listener, @Nullable String shard) {
		this.tracker.deferredStart().run();
		return new ShardedSubscription(listener, this.nodes, shard, this.tracker, this.search, this.inquiry.queries(),
				this.keys, this.workers);
	}

	public ShardCheckups checkups() {
		return this.checkups;
	}

	public ShardTasks shardTasks() {
		return new ShardTasks(this.nodes, this.tracker, this.inquiry.guard(), this.workers);
	}

	public NodeList nodes() {
		return this.nodes;
	}

	public ReservedKeys keys() {
		return this.keys;
	}

	public LayoutTracker tracker() {
		return this.tracker;
	}

	public Workers workers() {
		return this.workers;
	}

	public CallerThreads callerThreads() {
		return this.callerThreads;
	}

	public CommandRunner runner() {
		return this.runner;
	}

	/** Returns lanes for a reactive factory's subscribers. */
	public Deliveries newDeliveries(ThreadFactory threads) {
		Deliveries lanes = new Deliveries(this.callerThreads, threads, this.workers,
				() -> this.nodes.clients().stream().mapToLong(ShardClient::maxStallNanos).max().orElseThrow());
		this.deliveries.add(lanes);
		return lanes;
	}

	public AsyncRunner newAsyncRunner(Deliveries deliveries) {
		return new AsyncRunner(this.runner, this.reads, this.writes, this.undeclared, this.tracker, this.callerThreads,
				deliveries);
	}

	public @Nullable NearCache nearCache() {
		return this.writes.cache();
	}

	public HotKeys hotKeys() {
		return this.hotKeys;
	}

	/** Returns the text of each script that this instance has seen. */
	public List<byte[]> knownScripts() {
		return this.undeclared.scriptSources();
	}

	/** Returns what holds up the running reshard, if anything does. */
	public @Nullable String reshardProblem() {
		return this.tracker.layout().isResharding() ? this.reshardProblem : null;
	}

	public void setReshardProblem(@Nullable String problem) {
		this.reshardProblem = problem;
	}

	/** Returns why the configuration as last read is not in force, if that is so. */
	public @Nullable String refreshProblem() {
		return this.refreshProblem;
	}

	public void setRefreshProblem(@Nullable String problem) {
		this.refreshProblem = problem;
		if (problem == null) {
			this.refusedEdit = null;
		}
	}

}

package io.github.shardedredis.internal.layout;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

import org.apache.commons.logging.Log;
import org.apache.commons.logging.LogFactory;
import org.jspecify.annotations.Nullable;
import org.springframework.data.redis.RedisConnectionFailureException;

import io.github.shardedredis.internal.ledger.Ledger;
import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.Handshake;
import io.github.shardedredis.internal.shard.ReservedKeys;
import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.transfer.KeyMover;
import io.github.shardedredis.internal.transport.Incarnation;
import io.github.shardedredis.internal.transport.Replies;
import io.github.shardedredis.ring.HashRing;
import io.github.shardedredis.topology.LayoutStatus;
import io.github.shardedredis.topology.Phase;

/**
 * Holds the layout in force, and swaps it for the next. It does no I/O.
 */
public final class LayoutTracker {

	private static final Log logger = LogFactory.getLog(LayoutTracker.class);

	private final NodeList nodes;

	private final ReservedKeys keys;

	private final Executor workers;

	private final BiFunction<ShardClient, @Nullable LayoutRecord, Handshake> handshakes;

	private final KeyspaceEvents keyspaceEvents = new KeyspaceEvents(this::reconnect);

	private final DeferredStart deferredStart = new DeferredStart();

	private volatile ActiveLayout active;

	private volatile boolean running;

	public LayoutTracker(NodeList nodes, ReservedKeys keys, Executor workers,
			BiFunction<ShardClient, @Nullable LayoutRecord, Handshake> handshakes) {
		this.nodes = nodes;
		this.keys = keys;
		this.workers = workers;
		this.handshakes = handshakes;
		this.active = stopped(new Layout(null, nodes.ring(), null));
	}

	private ActiveLayout stopped(Layout last) {
		return activate(last, Map.of(), () -> new RedisConnectionFailureException(
				"The ShardedRedisConnectionFactory is not running. Call start() or afterPropertiesSet()"));
	}

	/** Returns the layout in use, even one that serves nothing. */
	public ActiveLayout current() {
		return this.active;
	}

	public Layout layout() {
		return this.active.layout();
	}

	public HashRing configuredRing() {
		return this.nodes.ring();
	}

	/** Returns the layout to route by, or throws why there is none. */
	public ActiveLayout serving() {
		this.deferredStart.run();
		ActiveLayout current = this.active;
		Replies.orThrow(current.refusal());
		return current;
	}

	/**
	 * Runs an operation on one layout, and again on the next for as long as it throws
	 * {@link StaleRouteException}.
	 */
	public <T extends @Nullable Object> T run(Function<ActiveLayout, T> operation) {
		while (true) {
			ActiveLayout current = serving();
			try {
				return operation.apply(current);
			}
			catch (StaleRouteException ex) {
				if (this.active == current) {
					throw ex;
				}
			}
		}
	}

	public LayoutStatus status() {
		ActiveLayout current = this.active;
		Layout layout = current.layout();
		RuntimeException refusal = current.refusal();
		return new LayoutStatus(layout.ring(), this.nodes.ring(), layout.epoch(),
				(refusal != null && layout.record() == null) ? Phase.FORMING : layout.phase(),
				(refusal != null) ? refusal.getMessage() : null);
	}

	public KeyspaceEvents keyspaceEvents() {
		return this.keyspaceEvents;
	}

	public DeferredStart deferredStart() {
		return this.deferredStart;
	}

	public boolean isRunning() {
		return this.running;
	}

	public synchronized void start() {
		this.running = true;
		if (this.nodes.options().recorded()) {
			install(null,
					() -> new RedisConnectionFailureException("The ShardedRedisConnectionFactory is still starting"));
		}
		else {
			install(null, null);
			logger.info("Serving the " + this.nodes.ring() + ", with no layout record");
		}
	}

	public synchronized void stop() {
		this.running = false;
		swap(stopped(layout()));
	}

	/** Says why nothing is served, unless a record has been found meanwhile. */
	public synchronized void refuse(Supplier<RuntimeException> refusal) {
		if (this.running && layout().record() == null) {
			swap(activate(layout(), this.active.sessions(), refusal));
		}
	}

	/** Serves by a record, if it is the first or a later one of the same ring. */
	public synchronized void adopt(LayoutRecord found) {
		LayoutRecord record = layout().record();
		if (found.phase() != Phase.FORMING
				&& (record == null || (record.ringId().equals(found.ringId()) && record.epoch() < found.epoch()))) {
			serve(found);
		}
	}

	/**
	 * Also takes the record of another ring, once all shards of this one have been heard.
	 */
	public synchronized void adoptAnyRing(LayoutRecord found) {
		LayoutRecord record = layout().record();
		if (record != null && !record.ringId().equals(found.ringId()) && !this.nodes.anyDown(record.live())) {
			serve(found);
		}
		adopt(found);
	}

	/** Takes an edited node list, with the record that its servers were found to hold. */
	public synchronized void follow(NodeList edited, @Nullable LayoutRecord found) {
		LayoutRecord known = layout().record();
		LayoutRecord record = (found != null && (known == null || known.epoch() < found.epoch())) ? found : known;
		if (record == null) {
			this.nodes.replaceBy(edited);
			install(null, this.active.refusals());
			return;
		}
		// A reshard may have begun since the edit was checked.
		List<String> missing = missing(record, edited);
		if (!missing.isEmpty()) {
			throw Refusals.missingNodes(record, missing, edited.options());
		}
		this.nodes.replaceBy(edited);
		serve(record);
	}

	private static List<String> missing(LayoutRecord record, NodeList nodes) {
		return record.live().stream().filter((name) -> !nodes.has(name)).toList();
	}

	private void serve(LayoutRecord record) {
		if (!this.running) {
			return;
		}
		List<String> missing = missing(record, this.nodes);
		install(record, missing.isEmpty() ? null : () -> Refusals.missingNodes(record, missing, this.nodes.options()));
		HashRing ring = layout().ring();
		String summary = ring + "; epoch " + record.epoch() + ", " + record.phase().name().toLowerCase(Locale.ROOT);
		if (!missing.isEmpty()) {
			logger.error("Serving nothing. " + status().problem());
		}
		else if (record.phase() == Phase.STABLE && !ring.placesLike(this.nodes.ring())) {
			logger.warn("Serving the " + summary + ". A reshard is pending: the configuration asks for the "
					+ this.nodes.ring());
		}
		else {
			logger.info("Serving the " + summary);
		}
	}

	public synchronized void install(@Nullable LayoutRecord record, @Nullable Supplier<RuntimeException> refusal) {
		if (this.running) {
			HashRing ring = (record != null) ? ringOf(record.ring()) : this.nodes.ring();
			HashRing previous = (record != null && record.previous() != null) ? ringOf(record.previous()) : null;
			Layout layout = new Layout(record, ring, previous);
			Map<String, ShardSession> sessions = new LinkedHashMap<>();
			this.nodes.clients().forEach((client) -> sessions.put(client.name(), open(client, layout)));
			swap(activate(layout, sessions, refusal));
		}
	}

	/** Gives up a shard's connections, so that callers go through the handshake again. */
	public synchronized void reconnect(ShardClient client) {
		reconnect(client, layout());
	}

	private void reconnect(ShardClient client, Layout layout) {
		if (this.running && this.nodes.has(client)) {
			Map<String, ShardSession> sessions = new LinkedHashMap<>(this.active.sessions());
			ShardSession session = open(client, layout);
			session.reconnects().lost();
			sessions.put(client.name(), session);
			swap(activate(layout, sessions, this.active.refusals()));
		}
	}

	/** During a reshard, a session leads only to the pinned server, or only to others. */
	private ShardSession open(ShardClient client, Layout layout) {
		LayoutRecord record = layout.record();
		Handshake handshake = this.keyspaceEvents.after(this.handshakes.apply(client, record), client);
		Incarnation pin = (record != null) ? record.reshard().servers().get(client.name()) : null;
		Handshake checked = (pin == null) ? handshake : (connection) -> {
			handshake.perform(connection);
			boolean pinned = pin.isSameAs(connection.incarnation(connection));
			if (pinned != layout.isPinned(client.name())) {
				notePinned(client, layout.epoch(), pinned);
				throw new StaleRouteException();
			}
		};
		ShardSession before = this.active.sessions().get(client.name());
		return (before != null) ? before.successor(client, checked) : new ShardSession(client, checked);
	}

	private synchronized void notePinned(ShardClient client, long epoch, boolean pinned) {
		if (layout().epoch() == epoch && layout().isPinned(client.name()) != pinned) {
			reconnect(client, layout().withPinned(client.name(), pinned));
		}
	}

	private HashRing ringOf(RingSpec spec) {
		return Stream.of(this.nodes.ring(), layout().ring(), layout().previous())
			.filter((ring) -> RingSpec.of(ring).equals(spec))
			.findFirst()
			.orElseGet(spec::build);
	}

	private ActiveLayout activate(Layout layout, Map<String, ShardSession> sessions,
			@Nullable Supplier<RuntimeException> refusal) {
		Map<String, Incarnation> pins = (layout.record() != null) ? layout.record().reshard().servers() : Map.of();
		return new ActiveLayout(layout, sessions, refusal,
				new KeyMover(this.keys, Ledger.ofReshard(this.keys), layout.epoch(), pins, this.workers));
	}

	private void swap(ActiveLayout next) {
		ActiveLayout before = this.active;
		this.active = next;
		before.replaceBy(next);
	}

}
